// What becomes of a whole set, from what has become of its parts.

import { oneLine } from "../../base/text.ts";
import type { SpanFault } from "../../contracts/span.ts";
import type { SetFailure, Verdict } from "../lifecycle/job.ts";
import { NEVER_ARRIVED } from "../lifecycle/judge.ts";
import type { PartAttempt } from "./parts.ts";

/** `hasGone`: the lead may have been told to start the program. */
export function failureOfFault({ kind, parts, message }: SpanFault, hasGone: boolean): SetFailure {
  const reason = oneLine(message, 2000);
  const outcome = hasGone ? "deep" : "shallow";
  if (kind === "job") return { verdict: { outcome, reason, notRetried: "no other sites would do better" }, parts: [] };
  if (kind === "lost" || hasGone) return { verdict: { outcome, reason }, parts };
  if (kind === "released") return { verdict: { outcome: "withdrawn", reason }, parts: [] };
  return { verdict: { outcome: "withdrawn", reason }, parts, isUnfit: true };
}

/** Undefined unless the part has come to a bad end. */
export function failureOfPart(attempt: PartAttempt, hasGone: boolean, now: number): SetFailure | undefined {
  const { site, phase, verdict, part, startedAt } = attempt;
  // Its runner may yet turn out to have it. That is waited for only if it has been heard from.
  const isInDoubt = part.isUp && (phase === "sending" || phase === "revoking");
  if (verdict === null || isInDoubt || verdict.outcome === "exited") return undefined;
  const reason = oneLine(`at ${site}: ${verdict.reason}`, 2000);
  if (hasGone) {
    // A runner that has lived to tell of the failure may only have lost another part.
    const parts = verdict.blamesSite ? [part.index] : [];
    return { verdict: { outcome: "deep", reason, notRetried: verdict.notRetried }, parts };
  }
  // With no broker to pass the barrier, a runner gives up by itself.
  const hasWaitedInVain = part.isUp && now - startedAt >= part.waitSeconds * 1000;
  const outcome = verdict.outcome === "withdrawn" || hasWaitedInVain ? "withdrawn" : "shallow";
  const isExcused = hasWaitedInVain || verdict.reason === NEVER_ARRIVED;
  return { verdict: { outcome, reason }, parts: isExcused ? [] : [part.index] };
}

/** All the parts are over. */
export function verdictOfSet(parts: readonly PartAttempt[], failure: SetFailure | undefined): Verdict {
  const own = parts[0]?.verdict ?? { outcome: "deep", reason: "its lead part left no word" };
  if (failure === undefined) return own;
  if (own.exitCode === 0 && !parts.some(hasFailedAfterProgram)) return own;
  // The others see only that it is gone, and may say so first.
  const spent = parts.find(({ verdict }) => verdict?.notRetried !== undefined);
  if (spent?.verdict && failure.verdict.outcome === "deep") {
    const { reason, notRetried } = spent.verdict;
    return { outcome: "deep", reason: oneLine(`at ${spent.site}: ${reason}`, 2000), notRetried };
  }
  const { blamesSite, failedHosts, refusedBy } = own;
  return failure.parts.includes(0) ? { ...failure.verdict, blamesSite, failedHosts, refusedBy } : failure.verdict;
}

function hasFailedAfterProgram({ stages }: PartAttempt): boolean {
  return stages.some(({ stage, status }) => status === "failed" && (stage === "epilogue" || stage === "stage-out"));
}
