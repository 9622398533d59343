// The ways in which an interactive job could start now, best first, and why there are no others. It does no I/O.

import { oneLine, plural } from "../../base/text.ts";
import { specAt } from "../../contracts/job-habits.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import { agreedLoss, whyGuestDoesNotFit } from "../../contracts/share.ts";
import { type Attempt, jobOfAttempt } from "../lifecycle/job.ts";
import type { Opening, Placement, Wish } from "../matching/placement.ts";
import type { HostedSlot, Slot } from "./slots.ts";

export interface Way {
  readonly kind: NonNullable<Placement["immediate"]>["way"];
  readonly opening: Opening;
  /** Where the queue turns out to be full. */
  readonly slot?: Fit;
}

/** A slot that the job may have. */
export interface Fit {
  readonly slot: Slot;
  readonly opening: Opening;
  readonly performanceLoss: number;
}

export interface JudgedSlots {
  /** Those that give the job the most come first. */
  readonly fits: readonly Fit[];
  readonly misfits: readonly { readonly slot: Slot; readonly why: string }[];
}

/** Each try is a call to a site, and the answer should be quick. */
const MOST_TRIES: Readonly<Record<Way["kind"], number>> = { free: 4, shared: 3, doubtful: 3, overtaking: 2 };
const SHOWN = 3;

export function judgeSlots(spec: JobSpec, slots: readonly HostedSlot[], openings: readonly Opening[]): JudgedSlots {
  const fits: Fit[] = [];
  const misfits: { slot: Slot; why: string }[] = [];
  for (const slot of slots) {
    const judged = judgeSlot(spec, slot, openings);
    if (typeof judged === "string") misfits.push({ slot, why: judged });
    else fits.push(judged);
  }
  const rank = ({ opening }: Fit): number => openings.indexOf(opening);
  // Of like slots the smallest, which slows the fewest CPUs and leaves the large ones to large guests.
  fits.sort((a, b) => rank(a) - rank(b) || b.performanceLoss - a.performanceLoss || a.slot.job.cpus - b.slot.job.cpus);
  return { fits, misfits };
}

function judgeSlot(whole: JobSpec, slot: HostedSlot, openings: readonly Opening[]): Fit | string {
  const { state, attempt } = slot;
  const opening = openings.find(({ placement }) => isSamePlace(placement, attempt));
  if (opening === undefined) return `the job does not match ${attempt.site}/${attempt.queue}`;
  const [spec, host] = [specAt(whole, attempt.site), specAt(slot.hostSpec, attempt.site)];
  if (differ(spec.vo, host.vo)) return `it runs for the VO ${oneLine(host.vo ?? "")}`;
  if (differ(spec.resources.account, host.resources.account)) return `it is charged to ${host.resources.account}`;
  if (state.kind === "none") return state.why;
  if (state.kind === "taken") return `job ${jobOfAttempt(state.guest)} has its slot`;
  const performanceLoss = agreedLoss(state.offer.performanceLoss, spec.payload.performanceLoss);
  return whyGuestDoesNotFit(state.offer, spec.resources) ?? { slot, opening, performanceLoss };
}

function differ(one: string | null, other: string | null): boolean {
  return one !== null && other !== null && one.toLowerCase() !== other.toLowerCase();
}

/** Without those among `tried`. A site's figures may be old either way, so a queue that looks full is asked too. */
export function waysOf(
  spec: JobSpec,
  openings: readonly Opening[],
  fits: readonly Fit[],
  tried: readonly Attempt[],
): Way[] {
  const left = (kind: Way["kind"]): number =>
    Math.max(0, MOST_TRIES[kind] - tried.filter(({ immediate }) => immediate?.way === kind).length);
  const untried = openings.filter(({ placement }) => !tried.some((attempt) => isSamePlace(attempt, placement)));
  const queues = (kind: Way["kind"], test: (opening: Opening) => boolean): Way[] =>
    untried
      .filter(test)
      .slice(0, left(kind))
      .map((opening) => ({ kind, opening }));
  const looksFree = ({ freeCpus }: Opening): boolean => freeCpus >= spec.resources.cpus;
  const slots = fits.filter(({ slot }) => !tried.some(({ guestOf }) => guestOf === slot.id)).slice(0, left("shared"));

  const free = queues("free", (opening) => !opening.overtakes && looksFree(opening));
  const shared = slots.map((slot): Way => ({ kind: "shared", opening: slot.opening, slot }));
  const isShared = (opening: Opening): boolean => slots.some((slot) => slot.opening === opening);
  const doubtful = queues("doubtful", (opening) => !opening.overtakes && !looksFree(opening) && !isShared(opening));
  const overtaking = queues("overtaking", ({ overtakes }) => overtakes);
  return [...free, ...shared, ...doubtful, ...overtaking];
}

/** The first of them. The last free queue and a slot in it need only one call. */
export function placementOf([first, second]: readonly [Way, ...Way[]]): Placement {
  const slot = first.slot ?? (second?.opening === first.opening ? second.slot : undefined);
  return { ...first.opening.placement, immediate: { way: first.kind }, guestOf: slot?.slot.id };
}

/** What was tried, in one line. */
export function whyNotNow({ spec, barred }: Wish, tried: readonly Attempt[], { misfits }: JudgedSlots): string {
  const causes = new Set([
    ...tried.map(({ site, queue, verdict }) => `${site}/${queue}: ${verdict?.reason}`),
    ...[...barred].flatMap(([site, why]) => (tried.some((attempt) => attempt.site === site) ? [] : `${site}: ${why}`)),
  ]);
  const slots = misfits.map(({ slot, why }) => `job ${slot.job.id} cannot share: ${why}`);
  const noSlot = "no running batch job of yours offers a slot (PerformanceLoss)";
  const isSlotless = slots.length === 0 && tried.every(({ guestOf }) => guestOf === undefined);
  const parts = [...some([...causes], "other queue"), ...some(slots, "other slot"), ...(isSlotless ? [noSlot] : [])];
  return oneLine(`no site can start it now on ${plural(spec.resources.cpus, "CPU")}: ${parts.join("; ")}`, 1500);
}

function some(texts: readonly string[], what: string): string[] {
  return [...texts.slice(0, SHOWN), ...(texts.length > SHOWN ? [plural(texts.length - SHOWN, what)] : [])];
}

function isSamePlace(one: Pick<Placement, "site" | "queue" | "subCluster">, other: typeof one): boolean {
  return one.site === other.site && one.queue === other.queue && one.subCluster === other.subCluster;
}
