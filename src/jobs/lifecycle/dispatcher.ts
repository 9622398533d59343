// Finds a place for each job that needs one, and asks again for those that match nothing.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { isWorthLogging } from "../../base/log.ts";
import type { Owner } from "../../contracts/broker.ts";
import { findSet } from "../coallocation/find-set.ts";
import type { AtOnce } from "../interactive/at-once.ts";
import type { Placement, Unmatched } from "../matching/placement.ts";
import type { Workflows } from "../workflow/workflows.ts";
import type { BrokerContext } from "./context.ts";
import { expiryOf, type News, waitingSince } from "./decide.ts";
import { Expiry } from "./expiry.ts";
import { findPlace, type Limits } from "./find-place.ts";
import { type Job, needsPlace, needsThatPlace } from "./job.ts";

const JOBS_BETWEEN_YIELDS = 100;
const SOONEST_AGAIN_MS = 1000;
const LATEST_AGAIN_MS = 60_000;
/** Of the time that it has waited so far. */
const AGAIN_AFTER_SHARE = 0.25;

export interface DispatchHooks {
  /** The sites that this owner's jobs should not go to for now, with the cause. */
  readonly barredFor: (owner: Owner) => ReadonlyMap<string, string>;
  readonly placeAtOnce: AtOnce["place"];
  readonly send: (job: Job, placement: Placement) => void;
  /** No more jobs of some submission are being placed. */
  readonly onPlaced: () => void;
}

export class Dispatcher {
  /** By submission. Each has a loop of its own, so neither a sweep nor a job that asks a slow site holds up the rest. */
  private readonly ready = new Map<string, Set<string>>();
  private readonly resting = new Map<string, Timer>();
  private readonly expiry: Expiry;
  private isClosed = false;
  private faults = 0;

  constructor(
    private readonly context: BrokerContext,
    private readonly workflows: Workflows,
    private readonly hooks: DispatchHooks,
  ) {
    this.expiry = new Expiry(context.clock);
  }

  /** From here the job is in one place at a time: resting, ready, being matched, held by its workflow, or with a lane. */
  add(id: string, afterMs = 0): void {
    const job = this.context.book.get(id);
    this.forget(id);
    if (this.isClosed || job === undefined || !needsPlace(job)) return;
    if (afterMs > 0) {
      const timer = this.context.clock.after(afterMs, () => this.add(id));
      this.resting.set(id, timer);
    } else if (this.ready.has(job.submission)) {
      this.ready.get(job.submission)?.add(id);
    } else {
      void this.run(job.submission, new Set([id]));
    }
  }

  isPlacing(submission: string): boolean {
    return this.ready.has(submission);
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
    this.expiry.close();
    for (const ids of this.ready.values()) ids.clear();
    for (const timer of this.resting.values()) timer.cancel();
  }

  private async run(submission: string, ids: Set<string>): Promise<void> {
    this.ready.set(submission, ids);
    let count = 0;
    for (const id of ids) {
      ids.delete(id);
      this.forget(id);
      const job = this.context.book.get(id);
      if (job && needsPlace(job)) await this.dispatch(job);
      if (++count % JOBS_BETWEEN_YIELDS === 0) await yieldToOthers();
    }
    this.ready.delete(submission);
    this.hooks.onPlaced();
  }

  private async dispatch(job: Job): Promise<void> {
    const queue = (limits: Limits) => findPlace(this.context, job, this.hooks.barredFor(job.owner), limits);
    // A workflow's node waits for its turn in any case.
    const isAtOnce = job.interactive && !job.gated;
    const atOne = isAtOnce ? (limits: Limits) => this.hooks.placeAtOnce(job, () => queue(limits)) : queue;
    const atSeveral = (limits: Limits) =>
      findSet(this.context, job, this.hooks.barredFor(job.owner), limits, () => atOne(limits));
    const find = job.spans ? atSeveral : atOne;
    const found = await this.workflows.place(job, find).catch((error): Unmatched => {
      this.logFault(error);
      return { unmatched: `it could not be matched: ${messageOf(error)}` };
    });
    const latest = this.context.book.get(job.id);
    if (this.isClosed || latest === undefined || !needsThatPlace(latest, job.resubmitted?.key)) return;
    if ("site" in found) return this.hooks.send(job, found);
    // Not awaited, so that the jobs of a sweep share commits.
    const isHeld = "held" in found;
    this.context.book
      .tellSoon(job.id, isHeld ? found.held : this.newsOf(job, found))
      .catch((error) => this.logFault(error));
    if (!isHeld || found.asksAgain) this.add(job.id, this.restOf(job));
  }

  private newsOf(job: Job, { unmatched: reason, hopeless }: Unmatched): News {
    if (hopeless) return { kind: "impossible", reason };
    return { kind: "unmatched", reason, mayExpire: this.expiry.isDue(job, reason) };
  }

  private restOf(job: Job): number {
    const now = this.context.clock.now();
    const waited = now - waitingSince(job);
    // One that has been let off its expiry keeps the usual pace.
    const left = expiryOf(job) > now ? expiryOf(job) - now : LATEST_AGAIN_MS;
    return Math.max(SOONEST_AGAIN_MS, Math.min(waited * AGAIN_AFTER_SHARE, LATEST_AGAIN_MS, left));
  }

  private logFault(error: unknown): void {
    if (this.isClosed || !isWorthLogging(++this.faults)) return;
    this.context.log.warn(`a job could not be placed, and will be tried again: ${messageOf(error)}`);
  }
}
