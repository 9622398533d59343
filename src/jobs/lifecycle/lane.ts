// All of one owner's work at one site. Lanes share nothing but the book, so a slow site delays no other.

import { messageOf } from "../../base/errors.ts";
import { isWorthLogging } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import type { AttemptOrder } from "../../contracts/attempt.ts";
import { isOver, type Owner } from "../../contracts/broker.ts";
import type { Placement, Unmatched } from "../matching/placement.ts";
import { Chore, type ChoreOptions } from "./chore.ts";
import type { BrokerContext } from "./context.ts";
import { CallFailed, Errands } from "./errands.ts";
import { findPlace } from "./find-place.ts";
import { type Attempt, idOfAttempt, type Job, needsThatPlace, nextStep, openAttempt, type Step } from "./job.ts";
import { Outbox } from "./outbox.ts";
import { Poller } from "./poller.ts";
import { Standing } from "./standing.ts";

const FETCHES_AT_ONCE = 4;
/** So that small results do not wait behind large ones. */
const OUTPUT_BYTES_A_CALL = 256 << 20;
const FEWEST_SHARED_OUT = 10;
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
  /** Whether more of its jobs may be about to come. When that ends, `sendMore` is called. */
  readonly isPlacing: (submission: string) => boolean;
  /** Those that are barred for this owner or have a backlog, with the cause. */
  readonly busySites: () => Map<string, string>;
  readonly sendElsewhere: (job: Job, placement: Placement) => void;
}

export class Lane {
  private readonly errands: Errands;
  private readonly poller: Poller;
  private readonly standing: Standing;
  private readonly chores: Readonly<Record<Exclude<Step, "poll">, Chore>>;
  private readonly followed = new Set<string>();
  private readonly outbox: Outbox;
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
    const chore = (run: ChoreOptions["run"], more: Partial<ChoreOptions> = {}) =>
      new Chore(clock, {
        atOnce: 1,
        idsACall: IDS_A_CALL,
        run,
        mayRun: () => this.silence === undefined,
        onFailure: (error) => this.failed(error),
        ...more,
      });
    this.errands = errands;
    this.standing = new Standing(clock, settings);
    this.poller = new Poller(
      clock,
      () => settings().poll_interval,
      () => this.poll(),
      () => this.followed.size,
    );
    this.chores = {
      // It needs only the site's files, which may be within reach while its batch system is not.
      revoke: chore((ids) => errands.revoke(ids), { mayRun: () => true }),
      cancel: chore((ids) => errands.cancel(ids)),
      collect: chore((ids, failuresOf) => errands.collect(ids, failuresOf), {
        atOnce: FETCHES_AT_ONCE,
        weight: { of: (id) => errands.outputBytesOf(id), most: OUTPUT_BYTES_A_CALL },
      }),
      clean: chore((ids) => errands.clean(ids)),
    };
    this.outbox = new Outbox(context, errands, {
      isPlacing: hooks.isPlacing,
      giveBack: hooks.giveBack,
      onReady: () => this.sendMore(),
      onSent: (jobId, attemptId) => this.sent(jobId, attemptId),
      onAccepted: () => {
        this.answeredAt = clock.monotonic();
      },
      onFull: () => void this.shareOut().catch((error) => this.logFault(error)),
      onFailure: (error) => this.failed(error),
    });
  }

  /** Whether this owner has jobs that wait for it, or in its queue. */
  get hasBacklog(): boolean {
    return (
      !this.outbox.isEmpty ||
      this.outbox.sending.size > 0 ||
      [...this.followed].some((id) => !this.errands.isClaimed(id))
    );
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
    const others = this.followed.size + this.outbox.sending.size + revoke.size + cancel.size + collect.size;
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
    this.outbox.add(job, placement);
    this.sendMore();
  }

  /** A part of a job over several sites waits for no turn, since the others hold their slots meanwhile. */
  async sendPart(order: AttemptOrder, isCommitted: Promise<boolean>): Promise<void> {
    this.outbox.sending.add(order.id);
    try {
      if ((await isCommitted) && !this.isClosed) await this.errands.submit([order]);
    } catch (error) {
      this.logFault(error);
    }
    this.outbox.sending.delete(order.id);
    const job = this.context.book.get(order.jobId);
    const attempt = job?.attempts.find((one) => idOfAttempt(job, one) === order.id);
    if (job && attempt?.site === this.site && !this.isClosed) this.track(job, attempt, attempt);
  }

  /** Takes note of an attempt that is new here or has changed. */
  track(job: Job, attempt: Attempt, before: Attempt | undefined): void {
    const id = idOfAttempt(job, attempt);
    const step = this.outbox.sending.has(id) ? undefined : nextStep(job, attempt);
    for (const [name, chore] of Object.entries(this.chores)) {
      if (name === step) chore.add(id);
      else chore.delete(id);
    }
    const isNews = !this.followed.has(id) || attempt.claimed !== before?.claimed || attempt.odd !== before.odd;
    if (step === "poll") this.followed.add(id);
    else if (this.followed.delete(id)) this.outbox.jobEnded(this.followed.size);
    if (step === "poll" && isNews) this.poller.stir();
    const { verdict, endedAt } = attempt;
    const hasJustEnded = endedAt !== null && before?.endedAt === null;
    if (verdict && hasJustEnded && !job.isProbe && this.standing.hear(job.id, verdict)) {
      this.context.log.warn(`${this.site} is ${this.standing.whyAside}, for ${this.owner.name}`);
      this.sendMore();
    }
  }

  /** Someone is looking at a job here, or has one that might come here. */
  refresh(): void {
    if (this.followed.size > 0 || this.silence !== undefined) this.poller.refresh(WATCHED_AGE_MS);
  }

  /** A runner has said that something has happened. */
  stir(): void {
    this.poller.stir();
  }

  /** The configuration has changed, which may have mended what was wrong. */
  reconsider(): void {
    this.standing.forget();
    if (this.silence !== undefined) this.poller.refresh(0);
  }

  close(): void {
    this.isClosed = true;
    this.poller.close();
    this.outbox.close();
    for (const chore of Object.values(this.chores)) chore.close();
  }

  sendMore(): void {
    if (this.isClosed || this.isProbing || this.outbox.isEmpty) return;
    if (this.whyBarred !== undefined) {
      for (const { jobId } of this.outbox.takeAll()) this.hooks.giveBack(jobId, false);
    } else if (this.context.clock.monotonic() - this.answeredAt <= TRUSTED_FOR_MS) {
      this.outbox.sendMore();
    } else if (this.outbox.isReady) {
      void this.probe();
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

  private sent(jobId: string, attemptId: string): void {
    const job = this.context.book.get(jobId);
    const attempt = job?.attempts.find((one) => idOfAttempt(job, one) === attemptId);
    if (job && attempt) this.track(job, attempt, attempt);
    else this.hooks.giveBack(jobId, true);
  }

  /** Some of the jobs that wait for room here go to sites that have none of this owner's waiting. */
  private async shareOut(): Promise<void> {
    const barred = this.hooks.busySites().set(this.site, "it is full");
    let isHopeless = false;
    for (const { jobId, placement, resubmission } of this.outbox.takeHeld(
      Math.max(FEWEST_SHARED_OUT, this.followed.size),
    )) {
      const job = this.context.book.get(jobId);
      if (job === undefined || !needsThatPlace(job, resubmission) || this.isClosed) continue;
      // A child that goes ahead of its parents' end can wait for them only here.
      const { after, received = [] } = placement;
      const found: Placement | Unmatched | undefined =
        isHopeless || after
          ? undefined
          : await findPlace(this.context, job, barred, { received, heldAt: this.site }).catch(() => undefined);
      if (!after) isHopeless = found === undefined || "unmatched" in found;
      if (found && "site" in found) this.hooks.sendElsewhere(job, { ...placement, ...found });
      else this.send(job, placement);
    }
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
