// The state machine of a job over several sites, around that of any job. Each part goes through an attempt's usual
// phases, and the job's state follows from them all. It does no I/O.

import { isDeepStrictEqual } from "node:util";
import { oneLine, plural } from "../../base/text.ts";
import { isOver } from "../../contracts/broker.ts";
import { begin, conclude, type Decision, decide, type News } from "../lifecycle/decide.ts";
import {
  type Attempt,
  type Job,
  needsThatPlace,
  openAttempt,
  type Part,
  type SetFailure,
  type Verdict,
} from "../lifecycle/job.ts";
import type { PartPlacement } from "../matching/placement.ts";
import { isPart, isPartOver, nameOfSet, type PartAttempt, partsWith } from "./parts.ts";
import { failureOfPart, verdictOfSet } from "./set-verdict.ts";

/** `lead` is the number of the set's last attempt. */
export type SetNews =
  | {
      readonly kind: "set-placed";
      readonly parts: readonly PartPlacement[];
      readonly waitSeconds: number;
      readonly resubmission?: string;
    }
  | { readonly kind: "set-part-up"; readonly lead: number; readonly index: number }
  /** It is committed before the lead hears it. */
  | { readonly kind: "set-go"; readonly lead: number }
  /** The deadline, which counts only before `set-go`. */
  | { readonly kind: "set-late"; readonly lead: number; readonly failure: SetFailure }
  | { readonly kind: "set-failed"; readonly lead: number; readonly failure: SetFailure }
  /** These parts of a failed set are no longer waited for. Their sites get rid of them when they can. */
  | { readonly kind: "set-written-off"; readonly lead: number; readonly indexes: readonly number[] };

type AttemptNews = Extract<News, { attempt: number }>;

export function isSetNews(news: News | SetNews): news is SetNews {
  return news.kind.startsWith("set-");
}

export function decideAny(job: Job, news: News | SetNews, now: number): Decision {
  if (isSetNews(news)) return unlessSame(job, decideSet(job, news, now));
  const attempt = "attempt" in news ? job.attempts[news.attempt - 1] : undefined;
  if (!("attempt" in news) || !isPart(attempt)) return decide(job, news, now);
  return unlessSame(job, decidePart(job, attempt, news, now));
}

function unlessSame(job: Job, decision: Decision): Decision {
  return isDeepStrictEqual(decision.job, job) ? { job } : decision;
}

function decideSet(job: Job, news: SetNews, now: number): Decision {
  if (news.kind === "set-placed") return needsThatPlace(job, news.resubmission) ? beginSet(job, news, now) : { job };
  const parts = openParts(job);
  const [lead] = parts;
  if (lead?.number !== news.lead) return { job };
  const { hasGone, failure } = lead.part;
  // The parts of a cancelled job are waited for as any attempt is.
  if (isOver(job.state) && failure === undefined) return { job };
  switch (news.kind) {
    case "set-part-up":
      return settle(withPart(job, parts[news.index], { isUp: true }), now);
    case "set-go": {
      if (failure || hasGone) return { job };
      return { ...settle(withPart(job, lead, { hasGone: true }), now), note: `started at ${nameOfSet(parts)}` };
    }
    case "set-late":
      return hasGone || failure ? { job } : fail(job, news.failure, now);
    case "set-failed":
      // A part that has only lost the others may speak before the one that knows why.
      if (failure) return news.failure.isUnfit ? settle(withPart(job, lead, { failure: news.failure }), now) : { job };
      return fail(job, news.failure, now);
    case "set-written-off": {
      if (failure === undefined) return { job };
      const lost = parts.filter((part) => news.indexes.includes(part.part.index) && !isPartOver(part));
      return settle(withAttempts(job, ...lost.map((part) => writeOff(part, failure.verdict, now))), now);
    }
  }
}

function beginSet(job: Job, { parts, waitSeconds }: Extract<SetNews, { kind: "set-placed" }>, now: number): Decision {
  const count = parts.length;
  const lead = job.attempts.length + count;
  const attempts = parts.flatMap((placement, index): Attempt[] => {
    const begun = begin(job, placement, now).job.attempts.slice(-1);
    const part = { lead, index, count, cpus: placement.cpus, waitSeconds };
    return begun.map((attempt) => ({ ...attempt, number: lead - index, part }));
  });
  const shares = parts.map(({ site, queue, cpus }) => `${plural(cpus, "CPU")} of the queue ${queue} at ${site}`);
  const waiting = { state: "waiting", reason: `being sent to ${nameOfSet(parts)}`, atGate: undefined } as const;
  return {
    job: { ...job, ...waiting, heldFor: undefined, attempts: [...job.attempts, ...attempts.reverse()] },
    note: `matched ${shares.join(" and ")}`,
  };
}

function decidePart(job: Job, before: PartAttempt, news: AttemptNews, now: number): Decision {
  const after = stepPart(job, before, news, now);
  const next = withAttempts(job, after);
  const [lead] = openParts(next);
  if (lead?.number !== before.part.lead) return { job: next };
  const failure = lead.part.failure ? undefined : failureOfPart(after, lead.part.hasGone === true, now);
  if (failure && !isOver(job.state)) return fail(next, failure, now);
  const decision = settle(next, now);
  const isQueued = before.batchId === null && after.batchId !== null;
  const note = isQueued ? `a part is queued at ${after.site} as batch job ${after.batchId}` : undefined;
  return { ...decision, note: decision.note ?? note };
}

/** As an attempt that stands alone would. What that would make of the job does not count. */
function stepPart(job: Job, before: PartAttempt, given: AttemptNews, now: number): PartAttempt {
  // Its number cannot be given back, and the others must not wait for room.
  const news: AttemptNews =
    given.kind === "deferred" ? { kind: "refused", fault: "job", reason: given.reason, attempt: given.attempt } : given;
  // How a released part has ended is worth knowing: it may be the cause.
  const told = before.told && job.state === "cancelled";
  const alone = withAttempts({ ...job, lends: undefined }, { ...before, told });
  const after = decide(alone, news, now).job.attempts[before.number - 1] ?? before;
  const verdict =
    given.kind === "deferred" && after.verdict ? { ...after.verdict, refusedBy: undefined } : after.verdict;
  const isPending = given.kind === "reported" && given.report.batch === "pending";
  const queued = isPending ? { ...before.part, queuedFor: oneLine(given.report.detail, 200) } : before.part;
  const endedAt = before.part.index === 0 ? before.endedAt : after.endedAt;
  return { ...after, verdict, endedAt, told: before.told || after.told, part: queued };
}

function fail(job: Job, failure: SetFailure, now: number): Decision {
  const parts = openParts(job).map((attempt) => {
    const { part } = attempt;
    return { ...attempt, part: { ...part, isReleased: true as const, ...(part.index === 0 && { failure }) } };
  });
  const decision = settle(withAttempts(job, ...parts), now);
  return { ...decision, note: decision.note ?? `releasing all parts: ${failure.verdict.reason}` };
}

function writeOff(attempt: PartAttempt, { outcome }: Verdict, now: number): PartAttempt {
  const verdict = { outcome, reason: `${attempt.site} has not confirmed its end, and is told again when it answers` };
  const endedAt = attempt.part.index === 0 ? null : now;
  const warnings = [...attempt.warnings, "its logs and output were not fetched"];
  const part = { ...attempt.part, isWrittenOff: true as const };
  return { ...attempt, phase: "dismissing", verdict, outputs: [], warnings, odd: null, endedAt, part };
}

/** Brings the job into line with the parts of its open set. */
function settle(job: Job, now: number): Decision {
  const parts = openParts(job);
  const [lead] = parts;
  if (lead === undefined) return { job };
  if (parts.every(isPartOver)) return endSet(job, lead, parts, now);
  if (isOver(job.state)) return { job };
  const { failure, hasGone } = lead.part;
  if (failure) return { job: { ...job, reason: `its parts are being released: ${failure.verdict.reason}` } };
  if (hasGone) return { job: { ...job, state: "running", reason: null } };
  if (parts.every(({ phase, part }) => phase === "sending" && !part.isUp)) return { job };
  return { job: { ...job, state: "scheduled", reason: whyHeld(parts) } };
}

function endSet(job: Job, lead: PartAttempt, parts: readonly PartAttempt[], now: number): Decision {
  const { failure } = lead.part;
  const verdict = verdictOfSet(parts, failure);
  const isBystander = ({ part, verdict: own }: PartAttempt): boolean =>
    !failure?.parts.includes(part.index) && !part.isWrittenOff && !own?.notRetried && !own?.failedHosts;
  const released = { outcome: verdict.outcome, reason: "it was released with the other parts" };
  const others =
    failure && verdict.outcome !== "exited" && !isOver(job.state) ? parts.slice(1).filter(isBystander) : [];
  const told = withAttempts(job, ...others.map((attempt) => ({ ...attempt, verdict: released })));
  const decision = conclude(told, { ...lead, site: nameOfSet(parts) }, verdict, lead.phase, now);
  const ended = decision.job.attempts[lead.number - 1] ?? lead;
  return { ...decision, job: withAttempts(decision.job, { ...ended, site: lead.site }) };
}

function whyHeld(parts: readonly PartAttempt[]): string {
  const late = parts.filter(({ part }) => !part.isUp);
  if (late.length === 0) return "all parts are up, and check their MPI and the network";
  return `the barrier waits for ${late.map(whereItStands).join(", ")}`;
}

/** Of a part that is not up. */
export function whereItStands({ site, phase, claimed, immediate, part }: PartAttempt): string {
  if (claimed) return `${site} (starting)`;
  if (phase === "sending") return `${site} (being sent)`;
  if (immediate && part.queuedFor === undefined) return `${site} (starting)`;
  return `${site} (queued${part.queuedFor && part.queuedFor !== "None" ? `: ${part.queuedFor}` : ""})`;
}

function openParts(job: Job): PartAttempt[] {
  return partsWith(job, openAttempt(job));
}

function withPart(job: Job, attempt: PartAttempt | undefined, changes: Partial<Part>): Job {
  return attempt ? withAttempts(job, { ...attempt, part: { ...attempt.part, ...changes } }) : job;
}

function withAttempts(job: Job, ...changed: readonly Attempt[]): Job {
  const attempts = job.attempts.map((attempt) => changed.find(({ number }) => number === attempt.number) ?? attempt);
  return { ...job, attempts };
}
