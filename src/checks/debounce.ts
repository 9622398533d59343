// Turns a check's results into a status that does not flap. Pure; its state is plain JSON.

import type { CheckResult, CheckState, CheckStatus } from "../contracts/health.ts";

export interface DebounceRule {
  readonly failAfter: number;
  readonly clearAfter: number;
  /** How long bad results must also have lasted. */
  readonly forMs: number;
}

export const USUAL_RULE: DebounceRule = { failAfter: 2, clearAfter: 3, forMs: 0 };

export interface Moment {
  /** Measures durations. For a state that outlives the process, use the time since boot. */
  readonly monotonic: number;
  /** Milliseconds since 1970; only labels. */
  readonly wall: number;
}

/** Results in a row, and the monotonic time of the first. */
interface Streak {
  readonly count: number;
  readonly from: number;
}

export interface DebounceState {
  readonly check: CheckState;
  /** Of the latest status. */
  readonly same: Streak;
  /** Of any status but ok. */
  readonly bad: Streak;
  /** How many in a row were ok or warning: evidence that there is no critical fault. */
  readonly passing: number;
}

// The round that is due after `for` may come a moment early, and should still count.
const ON_TIME = 0.995;
const NO_STREAK: Streak = { count: 0, from: 0 };

/** `before` is undefined for a check's first result. */
export function debounce(
  before: DebounceState | undefined,
  result: CheckResult,
  rule: DebounceRule,
  now: Moment,
): DebounceState {
  const latest = result.status;
  const same = extend(before?.check.latest === latest ? before.same : NO_STREAK, now);
  const bad = latest === "ok" ? NO_STREAK : extend(before?.bad ?? NO_STREAK, now);
  const passing = latest === "ok" || latest === "warning" ? (before?.passing ?? 0) + 1 : 0;
  const lasted = (streak: Streak): boolean =>
    streak.count >= rule.failAfter && now.monotonic - streak.from >= rule.forMs * ON_TIME;

  const status = nextStatus(before?.check.status ?? "ok");
  function nextStatus(current: CheckStatus): CheckStatus {
    if (current === "critical") return passing >= rule.clearAfter ? latest : current;
    if (latest === "ok") return same.count >= rule.clearAfter ? latest : current;
    // Bad results of changing kinds still end "ok", but only critical ones in a row make a failure.
    return lasted(current === "ok" && latest !== "critical" ? bad : same) ? latest : current;
  }

  const kept = before?.check.status === status ? before.check : undefined;
  const check = {
    id: result.id,
    status,
    latest,
    message: kept === undefined || status === "ok" || status === latest ? result.message : kept.message,
    since: kept?.since ?? Math.max(now.wall, 0),
    settled: before?.check.settled === true || passing >= rule.clearAfter,
  };
  return { check, same, bad, passing };
}

function extend(streak: Streak, now: Moment): Streak {
  // A streak that begins in the future was stored before a reboot.
  if (streak.count === 0 || streak.from > now.monotonic) return { count: 1, from: now.monotonic };
  return { count: streak.count + 1, from: streak.from };
}
