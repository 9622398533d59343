// A queue that has turned jobs away for a limit on their number: when it is offered more, and how many.

import type { Clock, Timer } from "../../base/clock.ts";
import { ATTEMPTS_A_CALL } from "../../contracts/attempt.ts";

const FIRST_PAUSE_MS = 2000;
const SMALLEST_OFFER = 4;
const GROWTH = 4;
/** Of the jobs at the site, so many must have ended before the pause is cut short. */
const WORTH_A_CALL = 0.25;

export class Room {
  private size = ATTEMPTS_A_CALL;
  private ended = 0;
  private pauses = 0;
  private shut: { readonly why: string; readonly timer: Timer } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly longestPauseMs: () => number,
    private readonly onOpen: () => void,
  ) {}

  get whyFull(): string | undefined {
    return this.shut?.why;
  }

  /** How many jobs the next call may carry. */
  get offer(): number {
    return this.shut ? 0 : Math.min(Math.max(this.size, 2 * this.ended), ATTEMPTS_A_CALL);
  }

  /** It also opens after a pause, since other people's jobs may be what fills it. */
  filled(why: string): void {
    this.close();
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** this.pauses++, this.longestPauseMs());
    this.shut = { why, timer: this.clock.after(pause, () => this.open()) };
    this.size = SMALLEST_OFFER;
    this.ended = 0;
  }

  tookAll(count: number): void {
    this.size = Math.max(this.size, GROWTH * count);
    this.pauses = 0;
  }

  /** `left` are the jobs that the site still has. */
  jobEnded(left: number): void {
    this.ended += 1;
    if (this.shut && this.ended >= (this.ended + left) * WORTH_A_CALL) this.open();
  }

  close(): void {
    this.shut?.timer.cancel();
    this.shut = undefined;
  }

  private open(): void {
    this.close();
    this.onOpen();
  }
}
