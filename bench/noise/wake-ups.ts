// Finds an agent's wake-ups in a trace of the scheduler, and sorts them into rounds.

/** A stretch in which some thread of an agent or of its descendants runs or waits for a CPU. */
export interface WakeUp {
  /** When the kernel woke it, in milliseconds. */
  readonly at: number;
  /** From then until it first had a CPU. */
  readonly queuedMs: number;
  readonly cpuMs: number;
}

/** The wake-ups of one agent from just before one boundary to just before the next, timed from the first. */
export interface Round {
  /** The longest near the boundary, which is the sampling. */
  readonly main: WakeUp;
  /** Those near the boundary that come before it, and after it. */
  readonly early: readonly WakeUp[];
  readonly late: readonly WakeUp[];
  /** Those further than NEAR_MS from the boundary. */
  readonly strays: readonly WakeUp[];
}

export const NEAR_MS = 100;
// Threads hand work to each other with pauses shorter than this.
const PAUSE_MS = 0.2;

const WAKING = /^ *([\d.]+): +sched:sched_waking: .* pid=(\d+) prio=/;
const SWITCH = /^ *([\d.]+): +sched:sched_switch: .* prev_pid=(\d+) .* prev_state=(\S+) ==> .* next_pid=(\d+) /;
const FORK = /^ *[\d.]+: +sched:sched_process_fork: .* pid=(\d+) .* child_pid=(\d+)/;

/** `lines` come from `perf script`, whose times are seconds after `bootedAt`. */
export function wakeUpsIn(lines: readonly string[], threads: readonly string[], bootedAt: number): WakeUp[] {
  const family = new Set(threads);
  const activity = new Activity();
  const timeOf = (seconds: string): number => bootedAt + 1000 * Number(seconds);
  for (const line of lines) {
    const [, wokenAt = "", woken = ""] = WAKING.exec(line) ?? [];
    if (family.has(woken)) activity.wake(woken, timeOf(wokenAt));

    const [, switchedAt = "", previous = "", state = "", next = ""] = SWITCH.exec(line) ?? [];
    if (family.has(previous)) activity.leaveCpu(previous, timeOf(switchedAt), state.startsWith("R"));
    if (family.has(next)) activity.takeCpu(next, timeOf(switchedAt));

    const [, parent = "", child = ""] = FORK.exec(line) ?? [];
    // The number of a child that has ended may go to a stranger.
    if (!family.has(parent)) family.delete(child);
    else {
      family.add(child);
      activity.awake.add(child);
    }
  }
  return activity.wakeUps;
}

class Activity {
  readonly wakeUps: { at: number; queuedMs: number; cpuMs: number }[] = [];
  readonly awake = new Set<string>();
  private readonly runningSince = new Map<string, number>();
  private lastRanAt = Number.NEGATIVE_INFINITY;

  wake(thread: string, at: number): void {
    if (this.awake.size === 0 && at - this.lastRanAt > PAUSE_MS) this.wakeUps.push({ at, queuedMs: 0, cpuMs: 0 });
    this.awake.add(thread);
  }

  takeCpu(thread: string, at: number): void {
    this.wake(thread, at);
    const current = this.wakeUps.at(-1);
    if (current && this.lastRanAt < current.at) current.queuedMs = at - current.at;
    this.lastRanAt = at;
    this.runningSince.set(thread, at);
  }

  leaveCpu(thread: string, at: number, preempted: boolean): void {
    const current = this.wakeUps.at(-1);
    if (current) current.cpuMs += at - (this.runningSince.get(thread) ?? at);
    this.lastRanAt = at;
    this.runningSince.delete(thread);
    if (!preempted) this.awake.delete(thread);
  }
}

/** Throws if the agent slept through the boundary. */
export function roundAt(wakeUps: readonly WakeUp[], boundary: number, intervalMs: number): Round {
  const own = wakeUps
    .map((wakeUp) => ({ ...wakeUp, at: wakeUp.at - boundary }))
    .filter(({ at }) => at >= -NEAR_MS && at < intervalMs - NEAR_MS);
  const near = own.filter(({ at }) => at <= NEAR_MS);
  const [main] = near.toSorted((a, b) => b.cpuMs - a.cpuMs);
  if (!main) throw new Error(`an agent did not wake within ${NEAR_MS} ms of ${new Date(boundary).toISOString()}`);
  return {
    main: fromBoundary(main),
    early: near.filter(({ at }) => at < main.at),
    late: near.filter(({ at }) => at > main.at),
    strays: own.filter(({ at }) => at > NEAR_MS),
  };
}

/** An agent that is woken ahead of the boundary to wait out the rest, and queues past it, is not early. */
function fromBoundary({ at, queuedMs, cpuMs }: WakeUp): WakeUp {
  const runningAt = at + queuedMs;
  const dueAt = Math.max(at, Math.min(0, runningAt));
  return { at: dueAt, queuedMs: runningAt - dueAt, cpuMs };
}

export function wakeUpsOf({ early, main, late, strays }: Round): WakeUp[] {
  return [...early, main, ...late, ...strays];
}
