// The transfers between the broker and its sites: how far each is, and an end to one that stands still.

import { pipeline, type Readable, Transform } from "node:stream";
import type { Clock, Timer } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import { formatDuration } from "../../base/units.ts";
import type { JobDetail } from "../../contracts/broker.ts";

export const STALL_MS = 5 * 60_000;
const ANNOUNCE_EVERY_MS = 250;
const MOST_ANNOUNCED = 10;

type Progress = NonNullable<JobDetail["transfer"]>;

export class Transfer {
  private bytes = 0;
  private movedAt: number;
  private announcedAt = Number.NEGATIVE_INFINITY;
  private readonly streams = new Set<Readable>();
  private timer: Timer | undefined;
  private stoppedBy: Error | undefined;
  private reject: (error: Error) => void = () => {};

  constructor(
    private readonly clock: Clock,
    private readonly whole: Omit<Progress, "bytes">,
    private readonly announce: () => void,
  ) {
    this.movedAt = clock.monotonic();
  }

  get progress(): Progress {
    return { ...this.whole, bytes: Math.min(this.bytes, this.whole.totalBytes) };
  }

  /** Fails as soon as it is stopped, whether or not the work notices. */
  async run<T>(work: (transfer: Transfer) => Promise<T>): Promise<T> {
    const stopped = new Promise<never>((_, reject) => {
      this.reject = reject;
    });
    this.checkMovement();
    try {
      return await Promise.race([stopped, work(this)]);
    } finally {
      this.stop(new DroverError("the transfer is over"));
    }
  }

  /** The same bytes, which count as progress. */
  watch(source: Readable, { counted = true } = {}): Readable {
    const watched = new Transform({
      transform: (chunk: Buffer, _, pass) => {
        this.advance(counted ? chunk.length : 0);
        pass(null, chunk);
      },
    });
    this.streams.add(watched);
    // The reader hears of a failure from the stream itself.
    watched.on("error", () => {}).once("close", () => this.streams.delete(watched));
    pipeline(source, watched, () => {});
    if (this.stoppedBy) watched.destroy(this.stoppedBy);
    return watched;
  }

  advance(bytes: number): void {
    this.bytes += bytes;
    this.movedAt = this.clock.monotonic();
    if (this.movedAt - this.announcedAt < ANNOUNCE_EVERY_MS) return;
    this.announcedAt = this.movedAt;
    this.announce();
  }

  stop(cause: Error): void {
    this.stoppedBy ??= cause;
    this.timer?.cancel();
    for (const stream of this.streams) stream.destroy(cause);
    this.reject(cause);
  }

  private checkMovement(): void {
    const left = this.movedAt + STALL_MS - this.clock.monotonic();
    if (left > 0) this.timer = this.clock.after(left, () => this.checkMovement());
    else this.stop(new DroverError(`nothing has moved for ${formatDuration(STALL_MS)}`));
  }
}

/** At most one for each job. The jobs of one call share theirs. */
export class Transfers {
  private readonly byJob = new Map<string, Transfer>();
  /** The jobs of each that have not been cancelled. */
  private readonly wanted = new WeakMap<Transfer, Set<string>>();

  constructor(
    private readonly clock: Clock,
    private readonly announce: (jobId: string) => void,
  ) {}

  async run<T>(
    jobIds: readonly string[],
    whole: Omit<Progress, "bytes">,
    work: (transfer: Transfer) => Promise<T>,
  ): Promise<T> {
    const transfer = new Transfer(this.clock, whole, () => {
      for (const jobId of jobIds.slice(0, MOST_ANNOUNCED)) this.announce(jobId);
    });
    for (const jobId of jobIds) this.byJob.set(jobId, transfer);
    this.wanted.set(transfer, new Set(jobIds));
    try {
      return await transfer.run(work);
    } finally {
      for (const jobId of jobIds) if (this.byJob.get(jobId) === transfer) this.byJob.delete(jobId);
    }
  }

  progressOf(jobId: string): Progress | null {
    const progress = this.byJob.get(jobId)?.progress;
    return progress && progress.totalBytes > 0 ? progress : null;
  }

  /**
   * Once no job of the call is wanted, and only while inputs are still on their way: after that the site's answer is
   * near, and worth having.
   */
  stopSending(jobId: string, cause: Error): void {
    const transfer = this.byJob.get(jobId);
    if (transfer === undefined) return;
    const wanted = this.wanted.get(transfer);
    wanted?.delete(jobId);
    const { direction, bytes, totalBytes } = transfer.progress;
    if (wanted?.size === 0 && direction === "in" && bytes < totalBytes) transfer.stop(cause);
  }

  stopAll(cause: Error): void {
    for (const transfer of this.byJob.values()) transfer.stop(cause);
  }
}
