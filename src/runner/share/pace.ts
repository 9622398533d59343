// How each period is divided between a batch job and a busy guest. It only decides; throttle.ts acts.
//
// A period opens with the guest's turn, in which the batch job is stopped. In the rest, the guest may use CPUs that the
// batch job leaves idle. If the batch job has to wait for a CPU instead, the guest is stopped.

export const PERIOD_MS = 100;
/** So that even a guest with no share can end, or answer Ctrl-C. */
const SHORTEST_TURN_MS = 1;
const LONGEST_TURN_MS = PERIOD_MS - 3;
/** A guest counts as busy for this many periods, since a look can fall between two of its short processes. */
const BUSY_PERIODS = 2;
/** The waiting that a burst may cause before the guest is stopped, and how much of it is forgiven in each period. */
const BURST_MS = 100;
const FORGIVEN_MS = 2;

export class Pace {
  private idlePeriods = BUSY_PERIODS;
  /** How much longer the batch job has been stopped than agreed. Timers are late on a full node. */
  private overrunMs = 0;
  private waitedMs = 0;

  constructor(readonly performanceLoss: number) {}

  get isGuestBusy(): boolean {
    return this.idlePeriods < BUSY_PERIODS;
  }

  /** Whether the guest's busy processes are stopped after its turn. */
  get holdsGuest(): boolean {
    return this.waitedMs > BURST_MS;
  }

  get turnMs(): number {
    return Math.min(Math.max(this.agreedMs - this.overrunMs, SHORTEST_TURN_MS), LONGEST_TURN_MS);
  }

  /** Once a period. */
  noteGuest(wantsCpu: boolean): void {
    this.idlePeriods = wantsCpu ? 0 : this.idlePeriods + 1;
    this.waitedMs = Math.max(0, this.waitedMs - FORGIVEN_MS);
  }

  noteStop(ms: number): void {
    // The bound forgets a suspension, or a node that stood still.
    this.overrunMs = Math.min(Math.max(this.overrunMs + ms - this.agreedMs, -PERIOD_MS), PERIOD_MS);
  }

  /** How long the worst-off thread of the batch job has waited for a CPU in its own turn, while the guest ran. */
  noteWait(ms: number): void {
    this.waitedMs += Math.min(ms, PERIOD_MS - this.agreedMs);
  }

  private get agreedMs(): number {
    return (PERIOD_MS * this.performanceLoss) / 100;
  }
}
