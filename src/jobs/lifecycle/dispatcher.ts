// Finds a place for each job that needs one, and asks again for those that match nothing.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { Timer } from "../../base/clock.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import { isWorthLogging } from "../../base/log.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { Placement } from "../matching/placement.ts";
import type { BrokerContext } from "./context.ts";
import { expiryOf, type News } from "./decide.ts";
import { FairQueue } from "./fair-queue.ts";
import { type Job, needsPlace } from "./job.ts";

const JOBS_BETWEEN_YIELDS = 50;
const SOONEST_AGAIN_MS = 1000;
const LATEST_AGAIN_MS = 60_000;
/** Of the time that it has waited so far. */
const AGAIN_AFTER_SHARE = 0.25;

type NoPlace = Extract<News, { kind: "unmatched" | "impossible" }>;

export interface DispatchHooks {
  /** The sites that this owner's jobs should not go to for now, with the cause. */
  readonly barredFor: (owner: Owner) => ReadonlyMap<string, string>;
  readonly send: (job: Job, placement: Placement) => void;
}

export class Dispatcher {
  private readonly ready = new FairQueue<string>();
  private readonly resting = new Map<string, Timer>();
  private isRunning = false;
  private isClosed = false;
  private faults = 0;

  constructor(
    private readonly context: BrokerContext,
    private readonly hooks: DispatchHooks,
  ) {}

  /** From here the job is in one place at a time: resting, ready, being matched, or with a lane. */
  add(id: string, afterMs = 0): void {
    const job = this.context.book.get(id);
    this.forget(id);
    if (this.isClosed || job === undefined || !needsPlace(job)) return;
    if (afterMs > 0) {
      const timer = this.context.clock.after(afterMs, () => this.add(id));
      this.resting.set(id, timer);
      return;
    }
    this.ready.add(job.submission, id);
    if (!this.isRunning) void this.run();
  }

  forget(id: string): void {
    this.resting.get(id)?.cancel();
    this.resting.delete(id);
  }

  /** The sites have changed. */
  reconsider(): void {
    for (const id of [...this.resting.keys()]) this.add(id);
  }

  close(): void {
    this.isClosed = true;
    this.ready.takeAll();
    for (const timer of this.resting.values()) timer.cancel();
  }

  private async run(): Promise<void> {
    this.isRunning = true;
    for (let count = 1, id = this.ready.take(); id !== undefined; count++, id = this.ready.take()) {
      const job = this.context.book.get(id);
      if (job && needsPlace(job)) await this.dispatch(job);
      if (count % JOBS_BETWEEN_YIELDS === 0) await yieldToOthers();
    }
    this.isRunning = false;
  }

  private async dispatch(job: Job): Promise<void> {
    const found = await this.findPlace(job).catch((error): NoPlace => {
      if (error instanceof InputError) return { kind: "impossible", reason: error.message };
      this.logFault(error);
      return { kind: "unmatched", reason: `it could not be matched: ${messageOf(error)}` };
    });
    if (this.isClosed) return;
    if ("site" in found) return this.hooks.send(job, found);
    // Not awaited, so that the jobs of a sweep share commits.
    void this.context.book
      .tell(job.id, found)
      .catch((error) => this.logFault(error))
      .then(() => this.add(job.id, this.restOf(job)));
  }

  private async findPlace(job: Job): Promise<Placement | NoPlace> {
    const { book, placer, sites } = this.context;
    const { owner, attempts } = job;
    const { spec } = await book.order(job.id);
    const forNow = this.hooks.barredFor(owner);
    const barred = new Map(forNow);
    const refusals = attempts.filter(({ verdict }) => verdict?.refusedBy !== undefined);
    for (const { site, verdict } of refusals) {
      if (verdict?.refusedBy === "site") barred.set(site, `it refused the job: ${verdict.reason}`);
    }
    for (;;) {
      const found = await placer.place({ spec, owner, barred: new Map(barred), tried: attempts });
      if ("unmatched" in found) {
        const last = refusals.at(-1);
        if (last === undefined) return { kind: "unmatched", reason: found.unmatched };
        const refused = `refused by ${last.site}: ${last.verdict?.reason}`;
        const mayOpen = [...forNow.keys()].some((site) => !refusals.some((refusal) => refusal.site === site));
        if (mayOpen) return { kind: "unmatched", reason: `${refused}; ${found.unmatched}` };
        return { kind: "impossible", reason: `${refused} (no other queue matches)` };
      }
      // Places that were tried come last, so this site has no queue left that has not been.
      const refusal = refusals.find(({ site, queue }) => site === found.site && queue === found.queue);
      const whyNot = refusal ? `it refused the job: ${refusal.verdict?.reason}` : sites.whyNot(found.site, owner);
      if (whyNot === undefined) return found;
      if (barred.has(found.site)) return { kind: "unmatched", reason: `${found.site}: ${whyNot}` };
      barred.set(found.site, whyNot);
    }
  }

  private restOf(job: Job): number {
    const now = this.context.clock.now();
    const waited = now - (job.attempts.at(-1)?.endedAt ?? job.submittedAt);
    return Math.max(SOONEST_AGAIN_MS, Math.min(waited * AGAIN_AFTER_SHARE, LATEST_AGAIN_MS, expiryOf(job) - now));
  }

  private logFault(error: unknown): void {
    if (this.isClosed || !isWorthLogging(++this.faults)) return;
    this.context.log.warn(`a job could not be placed, and will be tried again: ${messageOf(error)}`);
  }
}
