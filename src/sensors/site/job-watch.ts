// Follows the starts and ends of jobs. After each listing of the queue it asks what has ended since it last asked,
// so that neither a short job nor a stopped head leaves a gap.

import type { Clock } from "../../base/clock.ts";
import type { BatchSystem } from "../../batch/batch-system.ts";
import { BATCH_JOBS, type BatchJob, JOB_ENDED } from "../../contracts/batch.ts";
import { carries, type Envelope } from "../../contracts/envelope.ts";
import type { EndedRun } from "../../contracts/jobs.ts";
import type { Analyzer, PluginContext } from "../../plugins/plugin.ts";

export interface RunStore {
  running(): Promise<BatchJob[]>;
  addStarted(jobs: readonly BatchJob[]): Promise<void>;
  /** Gives those whose end is news. */
  addEnded(runs: readonly EndedRun[]): Promise<EndedRun[]>;
  addVanished(jobs: readonly BatchJob[], time: number): Promise<void>;
  readUntil(): Promise<number | undefined>;
  setReadUntil(time: number): Promise<void>;
}

// Accounting records arrive late.
const OVERLAP_MS = 300_000;
const WAIT_FOR_RECORD_MS = 120_000;
const LONGEST_CATCH_UP_MS = 7 * 86_400_000;
// In any other state its start or its nodes may still change.
const STARTED = new Set(["running", "suspended"]);

const keyOf = ({ id, startedAt }: BatchJob): string => `${id} ${startedAt}`;

export class JobWatch implements Analyzer {
  readonly kind = "analyzer";
  readonly name = "job-history";
  readonly consumes = [BATCH_JOBS.name];
  readonly produces = [JOB_ENDED];
  private listing: readonly BatchJob[] | undefined;
  private stored: ReadonlySet<string> = new Set();
  /** When each unfinished run was first missed from the queue. */
  private missed = new Map<string, { readonly time: number; readonly monotonic: number }>();

  constructor(
    private readonly batch: Pick<BatchSystem, "endedJobs">,
    private readonly store: RunStore,
    private readonly clock: Clock,
  ) {}

  consume(envelope: Envelope): void {
    if (carries(envelope, BATCH_JOBS)) this.listing = "items" in envelope.payload ? envelope.payload.items : undefined;
  }

  conclude(context: PluginContext): Promise<void> | undefined {
    const listing = this.listing;
    this.listing = undefined;
    return listing && this.follow(listing, context);
  }

  private async follow(listing: readonly BatchJob[], context: PluginContext): Promise<void> {
    const announce = async (runs: readonly EndedRun[]): Promise<void> => {
      for (const { idOnNodes: _, ...run } of await this.store.addEnded(runs)) context.publish(JOB_ENDED, run);
    };
    const known = new Set((await this.store.running()).map(keyOf));
    await this.store.addStarted(listing.filter((job) => STARTED.has(job.state) && !known.has(keyOf(job))));

    const now = this.clock.now();
    const readUntil = Math.min((await this.store.readUntil()) ?? now, now);
    const ended = await this.batch.endedJobs(Math.max(readUntil - OVERLAP_MS, now - LONGEST_CATCH_UP_MS));
    await announce(ended.filter((run) => !this.stored.has(keyOf(run))));
    this.stored = new Set(ended.map(keyOf));
    await this.store.setReadUntil(now);

    const queued = new Set(listing.map(({ id }) => id));
    for (const { job, time } of await this.overdue(listing)) {
      // Without accounting, nothing remembers the earlier run of a job that is back in the queue.
      if (!queued.has(job.id)) await this.store.addVanished([job], time);
      else await announce([{ ...job, state: "requeued", outcome: "requeued", exitCode: null, endedAt: time }]);
    }
  }

  /** The runs that left the queue a while ago, and whose record has not come. */
  private async overdue(listing: readonly BatchJob[]): Promise<{ job: BatchJob; time: number }[]> {
    const present = new Set(listing.map((job) => (STARTED.has(job.state) ? keyOf(job) : `${job.id} ${job.state}`)));
    const absent = (await this.store.running()).filter(
      (job) => !present.has(keyOf(job)) && !present.has(`${job.id} completing`) && !present.has(`${job.id} stopped`),
    );
    const now = { time: this.clock.now(), monotonic: this.clock.monotonic() };
    const before = this.missed;
    this.missed = new Map(absent.map((job) => [keyOf(job), before.get(keyOf(job)) ?? now]));
    return absent.flatMap((job) => {
      const { time, monotonic } = this.missed.get(keyOf(job)) ?? now;
      return now.monotonic - monotonic >= WAIT_FOR_RECORD_MS ? [{ job, time }] : [];
    });
  }
}
