// Runs the open workflows: lets each node through to a place when its turn has come, and acts on what its parents do.

import { InputError, messageOf } from "../../base/errors.ts";
import { isWorthLogging } from "../../base/log.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import type { News } from "../lifecycle/decide.ts";
import type { Limits } from "../lifecycle/find-place.ts";
import { idOfAttempt, isActive, type Job } from "../lifecycle/job.ts";
import { selectPlan, selectSubmitted } from "../lifecycle/job-rows.ts";
import type { Placement, Unmatched } from "../matching/placement.ts";
import { Flow } from "./flow.ts";
import type { Gate } from "./gate.ts";
import { receiveFiles } from "./handover.ts";
import type { Plan } from "./plan.ts";
import { pinOf } from "./site-pin.ts";

/** Before a workflow is read again, or its news told again, after the store has failed. */
const STORE_PAUSE_MS = 5000;

/** The node gets no place now. It is woken when that may have changed, and if it `asksAgain` it also rests as any job. */
export interface Held {
  readonly held: News;
  readonly asksAgain: boolean;
}

type FindPlace = (limits: Limits) => Promise<Placement | Unmatched>;

interface Entry {
  flow?: Flow;
  /** Newer than what may have been read. */
  plan?: Plan;
  /** What has changed while it is being read. */
  readonly heard: Map<string, Job>;
  readonly loaded: Promise<Flow>;
}

export class Workflows {
  /** By submission. */
  private readonly entries = new Map<string, Entry>();
  private readonly unreviewed = new Set<string>();
  private isClosed = false;
  private faults = 0;

  constructor(
    private readonly context: BrokerContext,
    private readonly wake: (jobId: string) => void,
  ) {}

  hear(job: Job): void {
    if (!this.entries.has(job.submission) && !(job.gated && isActive(job))) return;
    const { flow, heard } = this.entryOf(job.submission);
    if (flow === undefined) heard.set(job.id, job);
    else flow.hear(job);
    this.reviewSoon(job.submission);
  }

  async place(job: Job, findPlace: FindPlace): Promise<Placement | Unmatched | Held> {
    if (!job.gated) return await findPlace({ received: [] });
    const flow = await this.entryOf(job.submission).loaded;
    const gate = flow.admit(job.id);
    this.reviewSoon(job.submission);
    if (gate === undefined) return { unmatched: "it no longer needs a place" };
    if (gate.kind === "skip") return { held: { kind: "skipped", reason: gate.reason }, asksAgain: true };
    if (gate.kind === "wait") return { held: { kind: "at-gate", reason: gate.reason }, asksAgain: false };
    const found = await this.placeAdmitted(job, gate, findPlace).catch((error): Unmatched => {
      this.logFault(error);
      return { unmatched: `it could not be matched: ${messageOf(error)}` };
    });
    if ("site" in found) return found;
    flow.turnedAway(job.id, gate);
    this.reviewSoon(job.submission);
    // Whatever keeps it from going ahead, it is judged afresh when its parents are done.
    return gate.kind === "ahead" ? { held: { kind: "at-gate", reason: gate.reason }, asksAgain: true } : found;
  }

  replan(submission: string, plan: Plan): void {
    const entry = this.entries.get(submission);
    if (entry) entry.plan = plan;
    entry?.flow?.follow(plan);
  }

  close(): void {
    this.isClosed = true;
  }

  private async placeAdmitted(
    job: Job,
    gate: Extract<Gate, { done: unknown }>,
    findPlace: FindPlace,
  ): Promise<Placement | Unmatched> {
    const pin = await pinOf(this.context.book, job, [...gate.done, ...(gate.kind === "ahead" ? gate.open : [])]);
    if ("unmatched" in pin) return pin;
    if (gate.kind === "ahead" && (pin.onlyAt ?? gate.site) !== gate.site) return { unmatched: gate.reason };
    const received = await receiveFiles(this.context, job, gate.done);
    if ("unmatched" in received) return received;
    if (gate.kind === "ready") return await findPlace({ ...pin, received });
    const after = gate.open.map(({ job: parent, attempt, files }) => ({
      id: idOfAttempt(parent, attempt),
      name: parent.name,
      batchId: attempt.phase === "collecting" ? null : attempt.batchId,
      files: [...files],
    }));
    const found = await findPlace({ ...pin, received, onlyAt: gate.site });
    return "site" in found ? { ...found, after } : found;
  }

  private entryOf(submission: string): Entry {
    const known = this.entries.get(submission);
    if (known) return known;
    const heard = new Map<string, Job>();
    const entry: Entry = { heard, loaded: this.load(submission, heard) };
    this.entries.set(submission, entry);
    entry.loaded.catch((error) => {
      this.entries.delete(submission);
      this.afterFault(error, () => this.entryOf(submission));
    });
    return entry;
  }

  private async load(submission: string, heard: Map<string, Job>): Promise<Flow> {
    const { store } = this.context;
    const plan = await selectPlan(store, submission);
    if (plan === null) throw new InputError(`the workflow ${submission} has been forgotten`);
    const jobs = await selectSubmitted(store, submission);
    const entry = this.entryOf(submission);
    const flow = new Flow(
      entry.plan ?? plan,
      jobs.map((job) => heard.get(job.id) ?? job),
    );
    heard.clear();
    entry.flow = flow;
    this.reviewSoon(submission);
    return flow;
  }

  /** Once for all the jobs of a commit. */
  private reviewSoon(submission: string): void {
    if (this.unreviewed.has(submission)) return;
    this.unreviewed.add(submission);
    queueMicrotask(() => {
      this.unreviewed.delete(submission);
      this.review(submission);
    });
  }

  private review(submission: string): void {
    const flow = this.entries.get(submission)?.flow;
    if (flow === undefined || this.isClosed) return;
    const { wake, news } = flow.review();
    for (const each of news) {
      this.context.book.tell(each.id, each.news).catch((error) =>
        this.afterFault(error, () => {
          flow.doubt(each.id);
          this.reviewSoon(submission);
        }),
      );
    }
    for (const id of wake) this.wake(id);
    if (flow.isOver) this.entries.delete(submission);
  }

  private afterFault(error: unknown, again: () => void): void {
    this.logFault(error);
    if (!this.isClosed) this.context.clock.after(STORE_PAUSE_MS, () => this.isClosed || again());
  }

  private logFault(error: unknown): void {
    if (this.isClosed || !isWorthLogging(++this.faults)) return;
    this.context.log.warn(`a workflow's next step will be tried again: ${messageOf(error)}`);
  }
}
