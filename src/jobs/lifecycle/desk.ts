// Answers the API: who may see what, and where a job's files are read from.

import { Readable } from "node:stream";
import { withDeadline } from "../../base/clock.ts";
import { InputError, NotFoundError } from "../../base/errors.ts";
import { didYouMean, oneLine, plural } from "../../base/text.ts";
import type { LogStream } from "../../contracts/attempt.ts";
import type {
  BrokerLimits,
  JobDetail,
  JobSummary,
  MatchAnswer,
  MatchQuestion,
  Owner,
  Submission,
  Submitted,
} from "../../contracts/broker.ts";
import { isOver } from "../../contracts/broker.ts";
import type { Resubmission, WorkflowView } from "../../contracts/workflow.ts";
import { underWayWith } from "../coallocation/parts.ts";
import { outputsOf } from "../coallocation/set-results.ts";
import { Consoles } from "../console/consoles.ts";
import type { DataDesk } from "../data/data-desk.ts";
import type { Plan } from "../workflow/plan.ts";
import { resubmit } from "../workflow/resubmit.ts";
import { workflowViewOf } from "../workflow/view.ts";
import type { BrokerContext } from "./context.ts";
import type { Engine } from "./engine.ts";
import { forgetJob } from "./forget.ts";
import { takeSubmission } from "./intake.ts";
import { idOfAttempt, type Job, nextStep, openAttempt, sinceSubmission } from "./job.ts";
import type { Asker, JobDesk, JobFilter } from "./job-desk.ts";
import { selectJobs, selectPlan, selectSubmitted, selectTimeline } from "./job-rows.ts";
import { openOutput } from "./open-output.ts";
import { CLEARED, detailOf, summaryOf } from "./views.ts";

/** How long `cancel` waits for the sites. The broker goes on trying after that. */
const CONFIRMATION_MS = 5000;

export class Desk implements JobDesk {
  readonly consoles: Consoles;

  constructor(
    private readonly context: BrokerContext,
    private readonly engine: Engine,
    private readonly listeners: Set<(id: string) => void>,
    readonly data: DataDesk,
  ) {
    this.consoles = new Consoles(context, {
      find: (owner, id) => this.find({ owner, oversees: false }, id),
      summarise: (job) => this.summarise(job),
      hurry: (job) => engine.laneOf(job)?.stir(),
    });
  }

  limits(): BrokerLimits {
    return { maxInputBytes: this.context.settings().max_input_size };
  }

  async hasInput(owner: Owner, sha256: string): Promise<boolean> {
    return this.context.inputs.renew(owner, sha256) !== undefined;
  }

  takeInput(owner: Owner, sha256: string, content: Readable): Promise<void> {
    return this.context.inputs.take(owner, sha256, content);
  }

  submit(owner: Owner, submission: Submission): Promise<Submitted> {
    return takeSubmission(this.context, owner, submission);
  }

  async match(owner: Owner, { inputs, ...spec }: MatchQuestion): Promise<MatchAnswer> {
    const wish = { spec, inputs, owner, barred: this.engine.barredFor(owner), tried: [] };
    const answer = await this.context.placer.explain({ ...wish, putAside: this.engine.putAsideFor(owner) });
    return spec.payload.console ? { ...answer, atOnce: await this.engine.atOnce.explain(wish) } : answer;
  }

  async list({ owner, oversees }: Asker, { group, states, everyone, limit }: JobFilter): Promise<JobSummary[]> {
    if (states?.length === 0) return [];
    const jobs = await selectJobs(this.context.store, (all) => {
      let query = all.orderBy("position", "desc").limit(limit);
      if (!oversees || (!everyone && group === undefined)) query = query.where("owner_key", "=", owner.key);
      if (group !== undefined) query = query.where("submission_id", "=", group);
      return states === undefined ? query : query.where("state", "in", states);
    });
    for (const job of jobs) this.engine.laneOf(job)?.refresh();
    return jobs.map((job) => this.summarise(job));
  }

  async show(asker: Asker, id: string): Promise<JobDetail> {
    const { store, book, transfers } = this.context;
    const job = await this.find(asker, id);
    const timeline = await selectTimeline(store, id);
    const order = await book.order(id);
    this.engine.laneOf(job)?.refresh();
    return detailOf(job, this.summarise(job), { order, timeline, transfer: transfers.progressOf(id) });
  }

  async workflow(asker: Asker, id: string): Promise<WorkflowView> {
    const { store } = this.context;
    const jobs = (await selectSubmitted(store, id)).filter((job) => maySee(asker, job));
    if (jobs.length === 0) throw noSuchJob(id);
    for (const lane of new Set(jobs.map((job) => this.engine.laneOf(job)))) lane?.refresh();
    return workflowViewOf(id, await selectPlan(store, id), jobs, (job) => this.summarise(job));
  }

  async cancel(asker: Asker, id: string): Promise<JobSummary[]> {
    const { store, book } = this.context;
    const named = await selectJobs(store, (query) =>
      query.where((row) => row.or([row("id", "=", id), row("submission_id", "=", id)])).orderBy("position"),
    );
    const jobs = named.filter((job) => maySee(asker, job));
    if (jobs.length === 0) throw noSuchJob(id);
    const changed = await Promise.all(jobs.map((job) => book.tell(job.id, { kind: "cancel", by: asker.owner.name })));
    const cancelled = changed.filter((job) => job !== undefined);
    const latest = await this.confirmation(cancelled);
    return cancelled.map((job) => this.summarise(latest.get(job.id) ?? job));
  }

  async forget(owner: Owner, id: string): Promise<boolean> {
    const job = await this.find({ owner, oversees: false }, id);
    if (job.submission !== id) throw new InputError(`job ${id} is one of the group ${job.submission}`);
    if (!isOver(job.state)) throw new InputError(`job ${id} is not over; cancel it first`);
    this.engine.laneOf(job)?.refresh();
    return await forgetJob(this.context, job);
  }

  async resubmit(owner: Owner, id: string, resubmission: Resubmission): Promise<Submitted> {
    const [job] = await selectJobs(this.context.store, (query) =>
      query.where((row) => row.or([row("id", "=", id), row("submission_id", "=", id)])).limit(1),
    );
    if (job?.owner.key !== owner.key) throw noSuchJob(id);
    const { submission } = job;
    const onNewPlan = (plan: Plan): void => this.engine.workflows.replan(submission, plan);
    return await resubmit(this.context, { ...resubmission, owner, id, submission, onNewPlan });
  }

  async readLog(
    owner: Owner,
    id: string,
    part: { stream: LogStream; offset: number; attempt?: number },
  ): Promise<Readable> {
    const job = await this.find({ owner, oversees: false }, id);
    if (job.cleared) throw new NotFoundError(`job ${id}: ${CLEARED}`);
    const attempt = job.attempts[(part.attempt ?? job.attempts.length) - 1];
    if (attempt === undefined && part.attempt !== undefined) {
      throw new NotFoundError(
        `job ${id} has had ${plural(job.attempts.length, "attempt")}, and no attempt ${part.attempt}`,
      );
    }
    const kept = attempt && this.context.results.read(job, attempt, part.stream, part.offset);
    if (kept) return kept;
    const isAtSite = attempt && ["following", "collecting", "left"].includes(attempt.phase);
    if (!isAtSite) return Readable.from([], { objectMode: false });
    const site = this.context.sites.open(attempt.site, job.owner);
    return await site.readLog(idOfAttempt(job, attempt), part.stream, part.offset);
  }

  async readOutput(owner: Owner, id: string, path: string): Promise<Readable> {
    const job = await this.find({ owner, oversees: false }, id);
    if (job.cleared) throw new NotFoundError(`job ${id}: ${CLEARED}`);
    if (job.endedAt === null || openAttempt(job))
      throw new NotFoundError(`job ${id} has no output yet: it is not over`);
    const outputs = outputsOf(job, sinceSubmission(job).at(-1));
    const output = outputs.find((file) => file.path === path);
    if (!output) {
      const hint = didYouMean(
        path,
        outputs.map((file) => file.path),
      );
      throw new NotFoundError(`job ${id} has no output ${oneLine(path)}${hint}`);
    }
    return await openOutput(this.context, job, output);
  }

  listen(listener: (id: string) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  isIdle(): boolean {
    return this.engine.isIdle() && this.data.isIdle;
  }

  private summarise(job: Job): JobSummary {
    return summaryOf(job, this.engine.outlookOf(job));
  }

  private async find(asker: Asker, id: string): Promise<Job> {
    const { book, store } = this.context;
    const job = book.get(id) ?? (await selectJobs(store, (query) => query.where("id", "=", id)))[0];
    if (job === undefined || !maySee(asker, job)) throw noSuchJob(id);
    return job;
  }

  /** Waits a while for their sites to take the order. Gives the jobs as they are then. */
  private async confirmation(jobs: readonly Job[]): Promise<Map<string, Job>> {
    const { book, clock } = this.context;
    const latest = new Map(jobs.map((job) => [job.id, book.get(job.id) ?? job]));
    const isAwaited = (job: Job): boolean => {
      const attempt = openAttempt(job);
      const isUntold = attempt && underWayWith(job, attempt).some((one) => nextStep(job, one) === "cancel");
      return isUntold === true && !this.summarise(job).unknown;
    };
    const awaited = new Set([...latest.values()].filter(isAwaited).map(({ id }) => id));
    if (awaited.size === 0) return latest;
    let stopListening = (): void => {};
    const confirmed = new Promise<void>((resolve) => {
      stopListening = book.listen((job) => {
        if (latest.has(job.id)) latest.set(job.id, job);
        if (!isAwaited(job)) awaited.delete(job.id);
        if (awaited.size === 0) resolve();
      });
    });
    await withDeadline(clock, CONFIRMATION_MS, confirmed).catch(() => {});
    stopListening();
    return latest;
  }
}

function maySee({ owner, oversees }: Asker, job: Job): boolean {
  return oversees || job.owner.key === owner.key;
}

function noSuchJob(id: string): NotFoundError {
  return new NotFoundError(`there is no job ${oneLine(id, 100)}`);
}
