// Joins a site's habits and a job's own into the order that the batch system and the runner get.

import { messageOf } from "../../../base/errors.ts";
import { formatDuration } from "../../../base/units.ts";
import type { AttemptOrder } from "../../../contracts/attempt.ts";
import type { Payload, Resources } from "../../../contracts/job-spec.ts";
import type { Overtaking } from "../../../contracts/overtaking.ts";
import { addedOptions, isKnownOption, optionWord, type SbatchOption } from "../../../contracts/sbatch-options.ts";
import type { SiteHabits } from "../../../contracts/site-habits.ts";
import { SiteRefused } from "../job-site.ts";
import type { PorterSettings } from "./protocol.ts";

/** sbatch takes only one of these. */
const MEMORY = /^mem(-per-(cpu|gpu))?$/;
/** Their lists are joined. */
const CUMULATIVE = ["exclude", "gres"];

type Request = Pick<AttemptOrder, "queue" | "resources">;
type Settings = Pick<PorterSettings, "habits" | "forGuest" | "overtaking">;

/** Throws SiteRefused for what the job may not ask. */
export function withHabits(order: AttemptOrder, settings: Settings): AttemptOrder {
  const payload = payloadWith(order.payload, settings.habits ?? {});
  const { overtaking, habits } = settings;
  if (order.queue !== overtaking?.partition)
    return { ...order, payload, resources: resourcesWithHabits(order, settings) };
  const resources = resourcesWithHabits(order, { ...settings, habits: { ...habits, partition: undefined } });
  return { ...order, payload, resources: { ...resources, wallSeconds: overtakingSeconds(order, overtaking) } };
}

/** The ads say the same, but an order may come from any client. */
function overtakingSeconds(
  { immediate, payload, resources }: AttemptOrder,
  { partition, maxSeconds }: Overtaking,
): number {
  if (!immediate || !payload.console) {
    throw new SiteRefused(`${partition} is only for interactive jobs that start at once`, "job");
  }
  const seconds = resources.wallSeconds ?? maxSeconds;
  if (seconds <= maxSeconds) return seconds;
  throw new SiteRefused(`a job in ${partition} may run for ${formatDuration(maxSeconds * 1000)} at most`, "job");
}

export function resourcesWithHabits({ queue, resources }: Request, { habits = {}, forGuest }: Settings): Resources {
  const { partition } = habits;
  if (partition && !partition.includes(queue) && (forGuest || !resources.namesQueue)) {
    throw new SiteRefused(`the site takes jobs in ${partition.join(", ")}, not in ${queue}`, "job");
  }
  for (const key of ["account", "qos"] as const) {
    const [ofSite, ofJob] = [habits[key], resources[key]];
    if (forGuest && ofSite && ofJob && ofJob !== ofSite) throw fixedBySite(`the ${key} ${ofSite}`);
  }
  const options = joinedOptions(resources, habits, forGuest ?? false);
  return {
    ...resources,
    account: resources.account ?? habits.account ?? null,
    qos: resources.qos ?? habits.qos,
    sbatchOptions: options.length > 0 ? options.map(optionWord) : undefined,
  };
}

function joinedOptions(resources: Resources, habits: SiteHabits, forGuest: boolean): SbatchOption[] {
  const [ofSite, ofJob] = [checked(habits.sbatch_options, "site"), checked(resources.sbatchOptions, "job")];
  const topicOf = (name: string): string => (MEMORY.test(name) ? "mem" : name);
  const asked = new Set(ofJob.map(({ name }) => topicOf(name)).filter((name) => !CUMULATIVE.includes(name)));
  if (forGuest) {
    const unknown = ofJob.find((option) => !isKnownOption(option));
    if (unknown) throw new SiteRefused(`--${unknown.name} is not an option that a head passes to sbatch`, "job");
    const same = new Set(ofJob.map(optionWord));
    const fixed = ofSite.find((option) => asked.has(option.name) && !same.has(optionWord(option)));
    if (fixed && topicOf(fixed.name) !== "mem") throw fixedBySite(optionWord(fixed));
  }
  if (resources.memoryBytes !== null) asked.add("mem");
  return [...ofSite.filter(({ name }) => !asked.has(topicOf(name))), ...ofJob];
}

/** An order may come from any client, so what the job's reader has checked is checked again. */
function checked(words: readonly string[] | undefined, whose: "site" | "job"): SbatchOption[] {
  try {
    return addedOptions(words ?? []);
  } catch (cause) {
    throw new SiteRefused(messageOf(cause), whose, { cause });
  }
}

function fixedBySite(what: string): SiteRefused {
  return new SiteRefused(`the site sets ${what} for its head's users, and a job cannot change that`, "job");
}

function payloadWith(payload: Payload, { setup = [], launcher, image_options = [] }: SiteHabits): Payload {
  const lines = [...setup, ...(payload.setup ?? [])];
  const { image } = payload;
  return {
    ...payload,
    setup: lines.length > 0 ? lines : undefined,
    launcher: payload.launcher ?? (launcher && [...launcher]),
    image: image && { ...image, options: [...image_options, ...image.options] },
  };
}
