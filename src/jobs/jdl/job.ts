// One description, with nothing left to expand or inherit, as the job that a broker takes.

import { oneLine } from "../../base/text.ts";
import { parseDuration } from "../../base/units.ts";
import type { JobSpec, Payload, Resources } from "../../contracts/job-spec.ts";
import { scriptFiles } from "../sbatch/named-files.ts";
import type { Description } from "./description.ts";
import { readAtSites, readBatchHabits, readRunHabits } from "./habits.ts";
import { readInteraction, readWait } from "./interactive.ts";
import { readLaunch, readSpan } from "./job-type.ts";
import { readPayload } from "./payload.ts";
import { expressionOf, readRequirements } from "./requirements.ts";
import { readResources } from "./resources.ts";
import { type InputPattern, readInputs } from "./sandbox.ts";
import { fail, quote } from "./source.ts";

export interface DescribedJob {
  readonly spec: JobSpec;
  readonly inputs: readonly InputPattern[];
}

const RETRIES = { deep: 3, shallow: 5, most: 10 } as const;
/** What was typed into a first run is gone, and a person is waiting. */
const INTERACTIVE_RETRIES = { deep: 0, shallow: 2 } as const;
const COUNTS = /^((cpu|node|host|gpu)number|smpgranularity)$/;
/** Seconds since 1970. A smaller number was meant as a duration, and a larger as milliseconds. */
const EPOCH_SECONDS = { least: 1e9, most: 1e11 } as const;

/** `received` are the names of what its parents pass on. */
export function readJob(
  job: Description,
  name: string,
  now: number,
  received: readonly InputPattern[] = [],
): DescribedJob {
  job.findings.spend(job.place, job.written().length);
  const script = job.flag("BatchScript") ? scriptFiles(job, readInputs(job), received) : undefined;
  const inputs = script?.inputs ?? readInputs(job);
  const present = [...inputs, ...received];
  const habits = readRunHabits(job, present);
  const launch = readLaunch(job);
  const payload: Payload = { ...readPayload(job, present, launch), ...habits, ...readInteraction(job, launch) };
  const resources: Resources = { ...readResources(job), ...readBatchHabits(job) };
  const retries = payload.console ? INTERACTIVE_RETRIES : RETRIES;
  const atSites = readAtSites(job, present, habits);
  if (script) payload.batchScript = { chdir: job.text("BatchChdir") ?? null, folders: script.folders };
  if (script && !job.get("CpuNumber") && !job.get("SMPGranularity")) resources.ranksUnsaid = true;
  if (payload.launch !== "once" && resources.cpus === 1 && !job.get("CpuNumber") && !job.get("NodeNumber")) {
    job.warn("JobType", "this MPI job has one rank; give CpuNumber");
  }
  const spec: JobSpec = {
    name: oneLine(name, 256),
    payload,
    resources,
    vo: readVo(job),
    requirements: readRequirements(job),
    rank: expressionOf(job, "Rank"),
    fuzzyRank: job.flag("FuzzyRank") ?? false,
    ...(job.flag("IgnoreProbes") && { ignoreProbes: true }),
    ad: withCountsAsNumbers(job).written(),
    retries: {
      deep: readRetries(job, "RetryCount") ?? retries.deep,
      shallow: readRetries(job, "ShallowRetryCount") ?? retries.shallow,
    },
    expiresAt: readExpiry(job, now),
    ...(atSites.length > 0 && { atSites }),
    ...(readWait(job) && { wait: true }),
    ...(readSpan(job, launch) && { span: true }),
  };
  return { spec, inputs };
}

/** Requirements may compare with a count that was written in quotes. */
function withCountsAsNumbers(job: Description): Description {
  const quoted = [...job.settings].filter(
    ([key, { value }]) => COUNTS.test(key) && value.kind === "literal" && typeof value.value === "string",
  );
  if (quoted.length === 0) return job;
  const settings = new Map(job.settings);
  for (const [key, setting] of quoted) {
    const { start, end } = setting.value;
    settings.set(key, { ...setting, value: { kind: "literal", value: job.number(key), start, end } });
  }
  return job.with(settings);
}

function readVo(job: Description): string | null {
  const attribute = job.get("VirtualOrganisation") ? "VirtualOrganisation" : "VirtualOrganization";
  const vo = job.text(attribute)?.trim() ?? null;
  if (vo === null || /^[^\s\p{Cc}]{1,256}$/u.test(vo)) return vo;
  return fail(job.at(attribute), `${attribute}: expected one word, found ${quote(vo)}`);
}

function readRetries(job: Description, attribute: string): number | undefined {
  const count = job.integer(attribute, -1, 1_000_000);
  if (count === undefined) return undefined;
  if (count > RETRIES.most) job.warn(attribute, `${attribute} is cut to the limit of ${RETRIES.most}`);
  return Math.max(0, Math.min(count, RETRIES.most));
}

function readExpiry(job: Description, now: number): string | null {
  const text = job.text("ExpiryTime")?.trim();
  if (text === undefined) return null;
  const seconds = expiryOf(text, now) / 1000;
  if (!(seconds >= EPOCH_SECONDS.least && seconds <= EPOCH_SECONDS.most)) {
    const forms = 'seconds since 1970, a time such as "2030-01-31T12:00:00Z", or a duration such as "2h"';
    fail(job.at("ExpiryTime"), `ExpiryTime: expected ${forms}; found ${quote(text)}`);
  }
  const time = new Date(Math.round(seconds * 1000));
  if (time.getTime() < now) job.warn("ExpiryTime", `ExpiryTime is in the past: ${time.toISOString()}`);
  return time.toISOString();
}

function expiryOf(text: string, now: number): number {
  if (/^\d+$/.test(text)) return Number(text) * 1000;
  if (/^\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*(Z|[-+]\d\d:\d\d)$/.test(text)) return Date.parse(text);
  return now + (parseDuration(text) ?? Number.NaN);
}
