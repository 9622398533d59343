// One commit for all who wait. A lone caller gets it at once; a crowd gets one a second.

import type { Clock, Timer } from "../../base/clock.ts";

const PACE_MS = 1000;
const CROWD = 5;

class Batch {
  callers = 0;
  release = (): void => {};
  readonly done = new Promise<void>((resolve) => {
    this.release = resolve;
  });
}

export class GroupCommit {
  /** For what has been added since the last commit began. */
  private next: Batch | undefined;
  private running: Batch | undefined;
  private timer: Timer | undefined;
  private isDue = false;
  private quietUntil = Number.NEGATIVE_INFINITY;

  /** `commit` gives whether it is done. If not, it is called again after a while. */
  constructor(
    private readonly clock: Clock,
    private readonly commit: () => Promise<boolean>,
  ) {}

  /** There is something to commit, whether or not anyone will ask. */
  plan(): { readonly done: Promise<void> } {
    this.next ??= new Batch();
    this.timer ??= this.clock.after(PACE_MS, () => this.hurry());
    return this.next;
  }

  async wait(): Promise<void> {
    const batch = this.next ?? this.running;
    if (!batch) return;
    batch.callers++;
    if (this.clock.monotonic() >= this.quietUntil) this.hurry();
    await batch.done;
  }

  hurry(): void {
    if (this.isDue || !this.next) return;
    this.isDue = true;
    // Whatever else has arrived in this turn of the event loop goes along.
    if (!this.running) setImmediate(() => this.run());
  }

  /** Lets all go who wait, with or without their commit. */
  releaseAll(): void {
    this.timer?.cancel();
    this.timer = undefined;
    this.running?.release();
    this.next?.release();
    this.next = undefined;
  }

  private async run(): Promise<void> {
    const batch = this.next;
    this.isDue = false;
    if (!batch) return;
    this.timer?.cancel();
    this.timer = undefined;
    this.next = undefined;
    this.running = batch;
    const isDone = await this.commit();
    this.running = undefined;
    this.quietUntil = this.clock.monotonic() + (batch.callers >= CROWD ? PACE_MS : 0);
    if (isDone) batch.release();
    else this.plan().done.then(batch.release);
    if (this.isDue) setImmediate(() => this.run());
  }
}
