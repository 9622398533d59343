// The jobs that need work, in memory as they are in the store. Nothing shows here before it is committed.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { Clock } from "../../base/clock.ts";
import { Turns } from "../../base/turns.ts";
import { inPacedBatches } from "../../store/batches.ts";
import type { Store } from "../../store/store.ts";
import { decideAny, isSetNews, type SetNews } from "../coallocation/decide-set.ts";
import type { News } from "./decide.ts";
import { isActive, type Job, type JobOrder } from "./job.ts";
import { insertTimeline, selectJobs, selectOrder, selectSubmitted, type TimelineRow, updateJobs } from "./job-rows.ts";
import type { Lease } from "./lease.ts";

interface Entry {
  readonly id: string;
  readonly news: News | SetNews;
}

/** News for stored jobs, and what else changes in the same commit. */
export interface Amendment {
  readonly entries: readonly Entry[];
  write(transaction: Store): Promise<void>;
  /** Called before any listener hears of it. */
  committed(): void;
}

export type JobListener = (job: Job, before: Job | undefined) => void;

export class JobBook {
  private readonly active = new Map<string, Job>();
  private readonly listeners = new Set<JobListener>();
  private readonly turns = new Turns();
  /** News that will share the next commit. */
  private gathering: { readonly entries: Entry[]; readonly done: Promise<(Job | undefined)[]> } | undefined;
  private nextTurn: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly lease: Lease,
    private readonly clock: Clock,
  ) {}

  get(id: string): Job | undefined {
    return this.active.get(id);
  }

  jobs(): Job[] {
    return [...this.active.values()];
  }

  order(id: string): Promise<JobOrder> {
    return selectOrder(this.store, id);
  }

  listen(listener: JobListener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Takes up the stored jobs that need work and are not here: all at the start, later those of a doubtful commit. */
  load(): Promise<void> {
    return this.turns.take(async () => {
      const jobs = await selectJobs(this.store, (query) => query.where("active", "=", 1).orderBy("position"));
      for (const job of jobs) if (!this.active.has(job.id)) this.show(job, undefined);
    });
  }

  /** Takes up the jobs that `insert` stores and gives. */
  add(insert: (transaction: Store) => Promise<readonly Job[]>): Promise<void> {
    return this.turns.take(async () => {
      for (const job of await this.lease.write(insert)) this.show(job, undefined);
    });
  }

  /** Resolves once it is committed, with the job if the news has changed it. */
  async tell(id: string, news: News | SetNews): Promise<Job | undefined> {
    if (this.gathering === undefined) {
      const entries: Entry[] = [];
      const done = this.turns.take(() => {
        this.gathering = undefined;
        return this.commit(entries, this.active);
      });
      this.gathering = { entries, done };
    }
    const index = this.gathering.entries.push({ id, news }) - 1;
    return (await this.gathering.done)[index];
  }

  /** For news that comes job by job and is in no hurry: all that comes within one turn of the event loop shares a commit. */
  async tellSoon(id: string, news: News): Promise<Job | undefined> {
    this.nextTurn ??= yieldToOthers().then(() => {
      this.nextTurn = undefined;
    });
    await this.nextTurn;
    return await this.tell(id, news);
  }

  /** The same for stored jobs, which need not be active. */
  tellStored(jobs: readonly Job[], news: News): Promise<unknown> {
    return this.turns.take(async () => {
      const ids = jobs.map(({ id }) => id);
      const stored = await selectJobs(this.store, (query) => query.where("id", "in", ids));
      const entries = ids.map((id) => ({ id, news }));
      return await this.commit(entries, new Map(stored.map((job) => [job.id, this.active.get(job.id) ?? job])));
    });
  }

  /** `choose` sees all the jobs of a submission, and nothing changes them until its amendment is committed. */
  amend(submission: string, choose: (jobs: readonly Job[]) => Promise<Amendment | undefined>): Promise<void> {
    return this.turns.take(async () => {
      const jobs = (await selectSubmitted(this.store, submission)).map((job) => this.active.get(job.id) ?? job);
      const amendment = await choose(jobs);
      if (amendment) await this.commit(amendment.entries, new Map(jobs.map((job) => [job.id, job])), amendment);
    });
  }

  private async commit(
    entries: readonly Entry[],
    known: ReadonlyMap<string, Job>,
    amendment?: Amendment,
  ): Promise<(Job | undefined)[]> {
    const time = this.clock.now();
    const changes = new Map<string, { before: Job; after: Job }>();
    const timeline: TimelineRow[] = [];
    const apply = ({ id, news }: Entry): Job | undefined => {
      const before = known.get(id);
      if (before === undefined) return undefined;
      const current = changes.get(id)?.after ?? before;
      const { job, note } = decideAny(current, news, time);
      if (job === current) return undefined;
      changes.set(id, { before, after: job });
      const isOfAttempt = "attempt" in news || news.kind === "placed" || isSetNews(news);
      const attempt = isOfAttempt ? job.attempts.length || null : null;
      if (note !== undefined) timeline.push({ job_id: id, time, state: job.state, attempt, message: note });
      return job;
    };
    const results: (Job | undefined)[] = [];
    for await (const batch of inPacedBatches(entries)) results.push(...batch.map(apply));
    if (changes.size === 0) return results;
    await this.lease.write(async (transaction) => {
      await updateJobs(transaction, [...changes.values()]);
      await insertTimeline(transaction, timeline);
      await amendment?.write(transaction);
    });
    amendment?.committed();
    for (const { before, after } of changes.values()) this.show(after, before);
    return results;
  }

  private show(job: Job, before: Job | undefined): void {
    if (isActive(job)) this.active.set(job.id, job);
    else this.active.delete(job.id);
    for (const listener of this.listeners) listener(job, before);
  }
}
