// When a site is asked about its jobs: soon after something has happened there, and more seldom the longer nothing has.

import type { Clock, Timer } from "../../base/clock.ts";

const SHORTEST_MS = 200;
/** News is late by at most this share of the time since the last news. */
const SHARE_OF_QUIET = 0.1;
/** A site spends at most a third of its time answering. */
const REST_FOR_EACH_MS = 2;
/** Among many jobs there is always news, and each poll that finds some brings two more calls. */
const MS_A_JOB = 10;
const MOST_FOR_A_CROWD_MS = 5000;

export class Poller {
  private stirredAt: number;
  private endedAt = Number.NEGATIVE_INFINITY;
  private tookMs = 0;
  private next: { readonly due: number; readonly timer: Timer } | undefined;
  private isPolling = false;
  private isClosed = false;

  constructor(
    private readonly clock: Clock,
    private readonly longestMs: () => number,
    /** Never fails. False if there is nothing to ask until the next `stir`. */
    private readonly poll: () => Promise<boolean>,
    private readonly jobCount: () => number,
  ) {
    this.stirredAt = clock.monotonic();
  }

  /** Something has happened, and more may follow soon. */
  stir(): void {
    this.stirredAt = this.clock.monotonic();
    this.planIn(Math.max(SHORTEST_MS, this.endedAt + Math.max(this.restMs(), this.crowdMs()) - this.stirredAt));
  }

  /** Polls unless the last answer is younger than this. */
  refresh(ageMs: number): void {
    this.planIn(this.endedAt + Math.max(ageMs, this.restMs()) - this.clock.monotonic());
  }

  close(): void {
    this.isClosed = true;
    this.next?.timer.cancel();
  }

  private restMs(): number {
    return Math.min(this.tookMs * REST_FOR_EACH_MS, this.longestMs());
  }

  private crowdMs(): number {
    return Math.min(this.jobCount() * MS_A_JOB, MOST_FOR_A_CROWD_MS, this.longestMs());
  }

  private planIn(ms: number): void {
    const wait = Math.max(0, ms);
    const due = this.clock.monotonic() + wait;
    if (this.isClosed || this.isPolling || (this.next && this.next.due <= due)) return;
    this.next?.timer.cancel();
    this.next = { due, timer: this.clock.after(wait, () => void this.run()) };
  }

  private async run(): Promise<void> {
    const began = this.clock.monotonic();
    this.next = undefined;
    this.isPolling = true;
    const goesOn = await this.poll();
    this.isPolling = false;
    this.endedAt = this.clock.monotonic();
    this.tookMs = this.endedAt - began;
    if (!goesOn && this.stirredAt < began) return;
    const byQuiet = Math.min((this.endedAt - this.stirredAt) * SHARE_OF_QUIET, this.longestMs());
    this.planIn(Math.max(SHORTEST_MS, byQuiet, this.restMs(), this.crowdMs()));
  }
}
