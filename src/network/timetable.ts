// When each test of one link is next due, on the monotonic clock.

export const TESTS = ["rtt", "bandwidth", "route"] as const;
export type Test = (typeof TESTS)[number];

/** `doubtful` is a result that disagrees with the link's state, which only its repetition can change. */
export type Ending = "measured" | "doubtful" | "busy" | "no-figure";

export type Periods = Readonly<Record<Test, number>>;

interface Attempt {
  readonly at: number;
  readonly ending: Ending;
  /** How many in a row ended so. */
  readonly count: number;
  /** From 0.5 to 1.5, so that two heads that found each other busy do not meet again. */
  readonly jitter: number;
}

const PROBES_BEFORE_A_SECOND_LOOK = 5;

export class Timetable {
  private readonly attempts = new Map<Test, Attempt>();

  note(test: Test, ending: Ending, at: number): void {
    const before = this.attempts.get(test);
    const count = before?.ending === ending ? before.count + 1 : 1;
    this.attempts.set(test, { at, ending, count, jitter: 0.5 + Math.random() });
  }

  /** Whether its last attempt gave a figure. */
  gaveFigure(test: Test): boolean {
    const ending = this.attempts.get(test)?.ending;
    return ending === "measured" || ending === "doubtful";
  }

  /** Makes the tests due that gave no figure. */
  forgetFailures(): void {
    for (const test of TESTS) if (!this.gaveFigure(test)) this.attempts.delete(test);
  }

  /** Infinity for a test that is off, or that has to wait for the peer to answer a probe. */
  dueAt(test: Test, periods: Periods): number {
    const never = Number.POSITIVE_INFINITY;
    if (periods[test] === never || (test !== "rtt" && !this.gaveFigure("rtt"))) return never;
    const attempt = this.attempts.get(test);
    if (!attempt) return Number.NEGATIVE_INFINITY;
    const { at, ending, count, jitter } = attempt;
    const backOff = periods.rtt * 2 ** (count - 1);
    const waits: Record<Ending, number> = {
      measured: never,
      doubtful: periods.rtt * PROBES_BEFORE_A_SECOND_LOOK,
      busy: backOff,
      "no-figure": backOff,
    };
    return at + Math.min(periods[test], waits[ending]) * (ending === "busy" ? jitter : 1);
  }
}
