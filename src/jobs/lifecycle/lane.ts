// All of one owner's work at one site. Lanes share nothing but the book, so a slow site delays no other.

import { messageOf } from "../../base/errors.ts";
import { isWorthLogging } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import { isOver, type Owner } from "../../contracts/broker.ts";
import type { Placement } from "../matching/placement.ts";
import { Chore } from "./chore.ts";
import type { BrokerContext } from "./context.ts";
import { CallFailed, Errands } from "./errands.ts";
import { FairQueue } from "./fair-queue.ts";
import { type Attempt, idOfAttempt, type Job, needsPlace, nextStep, openAttempt, type Step } from "./job.ts";
import { Poller } from "./poller.ts";
import { Standing } from "./standing.ts";

const TRANSFERS_AT_ONCE = 4;
const IDS_A_CALL = 1000;
/** A site that has not answered for so long is asked before it is sent a job, which could not be taken back. */
const TRUSTED_FOR_MS = 10_000;
/** How old a site's answer may be while someone is looking. */
const WATCHED_AGE_MS = 5000;
/** After so long a silence, cancellations that the site has not heard are left to the next broker. */
const CANCEL_PATIENCE_MS = 3_600_000;
/** No job has this id. Asking about it shows whether the site answers. */
const PROBE_ID = "droverprobe-1";

export interface LaneHooks {
  /** The job has not been sent, and needs a place again. */
  readonly giveBack: (jobId: string, afterFailure: boolean) => void;
  readonly onReachChanged: () => void;
}

export class Lane {
  private readonly errands: Errands;
  private readonly poller: Poller;
  private readonly standing: Standing;
  private readonly chores: Readonly<Record<Exclude<Step, "poll">, Chore>>;
  private readonly followed = new Set<string>();
  /** Placed here, in memory only: they have no attempt yet, so they can still go elsewhere. */
  private readonly outgoing = new FairQueue<{ readonly jobId: string; readonly placement: Placement }>();
  /** Attempts whose `submit` has not returned. Nothing else is asked about them meanwhile. */
  private readonly sending = new Set<string>();
  private answeredAt = Number.NEGATIVE_INFINITY;
  private silence: string | undefined;
  private silentSince = 0;
  private isProbing = false;
  private isClosed = false;
  private faults = 0;

  constructor(
    private readonly context: BrokerContext,
    readonly site: string,
    readonly owner: Owner,
    private readonly hooks: LaneHooks,
  ) {
    const { clock, settings } = context;
    const errands = new Errands(context, site, owner);
    const chore = (
      atOnce: number,
      idsACall: number,
      run: (ids: string[], failures: number) => Promise<void>,
      always = false,
    ) =>
      new Chore(clock, {
        atOnce,
        idsACall,
        run,
        mayRun: () => always || this.silence === undefined,
        onFailure: (error) => this.failed(error),
      });
    this.errands = errands;
    this.standing = new Standing(clock, settings);
    this.poller = new Poller(
      clock,
      () => settings().poll_interval,
      () => this.poll(),
    );
    this.chores = {
      // It needs only the site's files, which may be within reach while its batch system is not.
      revoke: chore(TRANSFERS_AT_ONCE, 1, ([id = ""]) => errands.revoke(id), true),
      cancel: chore(1, IDS_A_CALL, (ids) => errands.cancel(ids)),
      collect: chore(TRANSFERS_AT_ONCE, 1, ([id = ""], failures) => errands.collect(id, failures)),
      clean: chore(1, IDS_A_CALL, (ids) => errands.clean(ids)),
    };
  }

  /** Why it is not known what happens there. */
  get whyUnreachable(): string | undefined {
    return this.silence;
  }

  /** Why no job should go there now. */
  get whyBarred(): string | undefined {
    return this.silence === undefined ? this.standing.whyAside : `it cannot be reached: ${this.silence}`;
  }

  /** A folder that cannot be removed now can wait for the next broker. */
  get isIdle(): boolean {
    const { revoke, cancel, collect, clean } = this.chores;
    const others = this.followed.size + this.sending.size + revoke.size + cancel.size + collect.size;
    return others === 0 ? clean.hasOnlyFailed || this.silence !== undefined : this.isAbandoned;
  }

  /** The site seems gone, and none of the jobs there is still wanted. */
  private get isAbandoned(): boolean {
    const { book, clock } = this.context;
    if (this.silence === undefined || clock.monotonic() - this.silentSince < CANCEL_PATIENCE_MS) return false;
    const isHere = (job: Job): boolean => job.owner.key === this.owner.key && openAttempt(job)?.site === this.site;
    return book.jobs().every((job) => isOver(job.state) || !isHere(job));
  }

  send(job: Job, placement: Placement): void {
    this.outgoing.add(job.submission, { jobId: job.id, placement });
    this.sendMore();
  }

  /** Takes note of an attempt that is new here or has changed. */
  track(job: Job, attempt: Attempt, before: Attempt | undefined): void {
    const id = idOfAttempt(job, attempt);
    const step = this.sending.has(id) ? undefined : nextStep(job, attempt);
    for (const [name, chore] of Object.entries(this.chores)) {
      if (name === step) chore.add(id);
      else chore.delete(id);
    }
    const isNews = !this.followed.has(id) || attempt.claimed !== before?.claimed || attempt.odd !== before.odd;
    if (step === "poll") this.followed.add(id);
    else this.followed.delete(id);
    if (step === "poll" && isNews) this.poller.stir();
    const { verdict, endedAt } = attempt;
    if (verdict && endedAt !== null && before?.endedAt === null && this.standing.hear(job.id, verdict)) {
      this.context.log.warn(`${this.site} is ${this.standing.whyAside}, for ${this.owner.name}`);
      this.sendMore();
    }
  }

  /** Someone is looking at a job here, or has one that might come here. */
  refresh(): void {
    if (this.followed.size > 0 || this.silence !== undefined) this.poller.refresh(WATCHED_AGE_MS);
  }

  /** The configuration has changed, which may have mended what was wrong. */
  reconsider(): void {
    this.standing.forget();
    if (this.silence !== undefined) this.poller.refresh(0);
  }

  close(): void {
    this.isClosed = true;
    this.poller.close();
    for (const chore of Object.values(this.chores)) chore.close();
  }

  private sendMore(): void {
    if (this.isClosed || this.isProbing || this.outgoing.isEmpty) return;
    if (this.whyBarred !== undefined) {
      for (const { jobId } of this.outgoing.takeAll()) this.hooks.giveBack(jobId, false);
    } else if (this.context.clock.monotonic() - this.answeredAt > TRUSTED_FOR_MS) {
      void this.probe();
    } else {
      while (this.sending.size < TRANSFERS_AT_ONCE && !this.outgoing.isEmpty) void this.sendNext();
    }
  }

  private async probe(): Promise<void> {
    this.isProbing = true;
    try {
      await this.errands.ask([PROBE_ID]);
      this.answered();
    } catch (error) {
      // A refusal is an answer, and the job should have it as its own.
      if (error instanceof CallFailed && error.isRefusalOfOwner) this.answered();
      else this.fellSilent(error);
    }
    this.isProbing = false;
    this.sendMore();
  }

  private async sendNext(): Promise<void> {
    const { book, clock } = this.context;
    const next = this.outgoing.take();
    const job = next && book.get(next.jobId);
    if (!next || !job || !needsPlace(job)) return;
    const number = job.attempts.length + 1;
    const id = idOfAttempt(job, { number });
    this.sending.add(id);
    try {
      await this.errands.send(job.id, number, next.placement);
      if (book.get(job.id)?.attempts[number - 1]?.batchId) this.answeredAt = clock.monotonic();
    } catch (error) {
      this.failed(error);
    }
    this.sending.delete(id);
    if (this.isClosed) return;
    const after = book.get(job.id);
    const attempt = after?.attempts[number - 1];
    if (after && attempt) this.track(after, attempt, attempt);
    else this.hooks.giveBack(job.id, true);
    this.sendMore();
  }

  private async poll(): Promise<boolean> {
    const ids = [...this.followed];
    const isInDoubt = this.silence !== undefined || this.answeredAt === Number.NEGATIVE_INFINITY;
    if (ids.length === 0 && !isInDoubt) return false;
    if (ids.length === 0 && !this.context.book.jobs().some(({ owner }) => owner.key === this.owner.key)) {
      // Nobody waits for it. The next job for it will probe it.
      this.silence = undefined;
      return false;
    }
    try {
      const reports = await this.errands.ask(ids.length > 0 ? ids : [PROBE_ID]);
      this.answered();
      const asked = new Set(ids);
      await this.errands.hear(reports.filter(({ id }) => asked.has(id)));
    } catch (error) {
      if (!(error instanceof CallFailed)) this.logFault(error);
      else if (ids.length === 0 && error.isRefusalOfOwner && this.isIdle) this.answered();
      else await this.pollFailed(ids, error);
    }
    return true;
  }

  private async pollFailed(ids: readonly string[], error: CallFailed): Promise<void> {
    this.fellSilent(error);
    await this.errands.tell(ids, { kind: "poll-failed" }).catch((fault) => this.logFault(fault));
  }

  private answered(): void {
    this.answeredAt = this.context.clock.monotonic();
    if (this.silence === undefined || this.isClosed) return;
    this.context.log.info(`${this.site} answers again, for ${this.owner.name}`);
    this.silence = undefined;
    for (const chore of Object.values(this.chores)) chore.resume();
    this.hooks.onReachChanged();
  }

  private fellSilent(error: unknown): void {
    const wasSilent = this.silence !== undefined;
    this.silence = oneLine(messageOf(error));
    this.answeredAt = Number.NEGATIVE_INFINITY;
    if (wasSilent || this.isClosed) return;
    this.silentSince = this.context.clock.monotonic();
    this.context.log.warn(`${this.site} cannot be reached, for ${this.owner.name}: ${this.silence}`);
    this.poller.stir();
    this.hooks.onReachChanged();
    this.sendMore();
  }

  /** Only a poll decides that the site is silent, since another call can fail for one attempt's sake. */
  private failed(error: unknown): void {
    this.logFault(error);
    if (!(error instanceof CallFailed) || this.silence !== undefined) return;
    this.answeredAt = Number.NEGATIVE_INFINITY;
    this.poller.refresh(0);
  }

  private logFault(error: unknown): void {
    if (this.isClosed || !isWorthLogging(++this.faults)) return;
    this.context.log.warn(`the work of ${this.owner.name} at ${this.site} will be tried again: ${messageOf(error)}`);
  }
}
