// The jobs that are placed at one site for one owner, and the calls that send them. They wait in memory only: they have
// no attempt yet, so they can still go elsewhere.

import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { Timer } from "../../base/clock.ts";
import type { Receipt } from "../../contracts/attempt.ts";
import type { Placement } from "../matching/placement.ts";
import { travellingInputs } from "../sites/travelling-inputs.ts";
import type { BrokerContext } from "./context.ts";
import { CallFailed, type Errands } from "./errands.ts";
import { FairQueue } from "./fair-queue.ts";
import { type Job, needsThatPlace } from "./job.ts";
import { type Packed, Parcel, type Placed } from "./parcel.ts";
import { bytesOf } from "./result-files.ts";
import { Room } from "./room.ts";

const CALLS_AT_ONCE = 4;
/** Beyond those, so that an interactive job does not wait for other jobs' inputs. */
const IMMEDIATE_CALLS = 2;
/** How long the jobs of a submission wait for those that are still being placed. */
const GATHERING_MS = 2000;
/** The next jobs of a submission wait for a call to end and go together, unless it carries more than this. */
const LONG_CALL_BYTES = 16 << 20;
const JOBS_BETWEEN_YIELDS = 100;

export interface OutboxHooks {
  readonly isPlacing: (submission: string) => boolean;
  /** `sendMore` should be called, if the site may be sent jobs. */
  readonly onReady: () => void;
  /** Its call is over, and it may have an attempt with this id. */
  readonly onSent: (jobId: string, attemptId: string) => void;
  readonly giveBack: (jobId: string, afterFailure: boolean) => void;
  readonly onAccepted: () => void;
  readonly onFull: () => void;
  readonly onFailure: (error: unknown) => void;
}

interface Waiting extends Placed {
  readonly submission: string;
}

export class Outbox {
  /** Attempts whose `submit` has not returned. Nothing else is asked about them meanwhile. */
  readonly sending = new Set<string>();
  /** By submission and queue. */
  private readonly waiting = new FairQueue<Waiting>();
  private readonly rooms = new Map<string, Room>();
  /** The groups whose jobs wait for their call to end. */
  private readonly calling = new Set<string>();
  private gathering: Timer | undefined;
  private hasGathered = false;
  private calls = 0;
  private isClosed = false;

  constructor(
    private readonly context: BrokerContext,
    private readonly errands: Errands,
    private readonly hooks: OutboxHooks,
  ) {}

  get isEmpty(): boolean {
    return this.waiting.isEmpty;
  }

  get isReady(): boolean {
    return this.waiting.next((first, size) => this.mayGo(first, size)) !== undefined;
  }

  add(job: Job, placement: Placement): void {
    const entry = { jobId: job.id, submission: job.submission, placement, resubmission: job.resubmitted?.key };
    this.waiting.add(groupOf(entry), entry);
    this.hold(entry);
    if (job.submission === job.id) return;
    this.gathering ??= this.context.clock.after(GATHERING_MS, () => {
      this.gathering = undefined;
      this.hasGathered = true;
      this.hooks.onReady();
    });
  }

  sendMore(): void {
    while (this.calls < CALLS_AT_ONCE + IMMEDIATE_CALLS) {
      const first = this.waiting.next((one, size) => this.mayGo(one, size));
      if (first === undefined) break;
      void this.call(first);
    }
    this.hasGathered = false;
  }

  takeAll(): Placed[] {
    return this.waiting.takeAll().filter((entry) => this.jobOf(entry));
  }

  /** Some that wait for room, from the submission whose turn is next. */
  takeHeld(most: number): Placed[] {
    const first = this.waiting.next(({ placement }) => this.roomAt(placement).offer === 0 && !placement.after);
    return first ? this.waiting.take(groupOf(first), most).filter((entry) => this.jobOf(entry)) : [];
  }

  /** `left` are the jobs that the site still has. */
  jobEnded(left: number): void {
    for (const room of this.rooms.values()) room.jobEnded(left);
  }

  close(): void {
    this.isClosed = true;
    this.gathering?.cancel();
    for (const room of this.rooms.values()) room.close();
  }

  private mayGo(first: Waiting, size: number): boolean {
    if (this.calls >= CALLS_AT_ONCE + (first.placement.immediate ? IMMEDIATE_CALLS : 0)) return false;
    const { offer } = this.roomAt(first.placement);
    if (offer === 0 || this.calling.has(groupOf(first))) return false;
    const isWhole = first.submission === first.jobId || !this.hooks.isPlacing(first.submission);
    return isWhole || size >= offer || this.hasGathered;
  }

  private async call(first: Waiting): Promise<void> {
    const group = groupOf(first);
    const room = this.roomAt(first.placement);
    let isLong = false;
    this.calls += 1;
    this.calling.add(group);
    // Jobs that one poll has freed, or failed, come one by one within the same turn.
    if (first.submission !== first.jobId) await yieldToOthers();
    const jobs = await this.pack(group, room.offer);
    for (const { order } of jobs) this.sending.add(order.id);
    if (bytesOf(travellingInputs(jobs.map(({ order }) => order))) > LONG_CALL_BYTES) {
      isLong = this.calling.delete(group);
      this.hooks.onReady();
    }
    const receipts = await this.send(jobs, room);
    const deferred = new Set([...receipts].flatMap(([id, { kind }]) => (kind === "deferred" ? id : [])));
    for (const { order } of jobs) this.sending.delete(order.id);
    if (!isLong) this.calling.delete(group);
    this.calls -= 1;
    if (this.isClosed) return room.close();
    // One that was deferred has lost its attempt, and so is being placed again already.
    for (const { jobId, order } of jobs) if (!deferred.has(order.id)) this.hooks.onSent(jobId, order.id);
    if (room.whyFull !== undefined && deferred.size > 0) {
      for (const entry of this.waiting.all()) this.hold(entry);
      this.hooks.onFull();
    }
    this.hooks.onReady();
  }

  private async pack(group: string, most: number): Promise<readonly Packed[]> {
    const parcel = new Parcel(this.context);
    for (let count = 1; parcel.jobs.length < most && !this.isClosed; count++) {
      const [entry] = this.waiting.take(group, 1);
      if (entry === undefined) break;
      const job = this.jobOf(entry);
      if (job === undefined) continue;
      try {
        if (!(await parcel.pack(job, entry.placement))) {
          this.waiting.add(group, entry);
          break;
        }
      } catch (error) {
        this.hooks.onFailure(error);
        this.hooks.giveBack(job.id, true);
      }
      if (count % JOBS_BETWEEN_YIELDS === 0) await yieldToOthers();
    }
    return parcel.jobs;
  }

  /** By attempt; none if they could not be stored. */
  private async send(jobs: readonly Packed[], room: Room): Promise<ReadonlyMap<string, Receipt>> {
    if (jobs.length === 0 || this.isClosed) return new Map();
    try {
      const receipts = await this.errands.send(jobs, (whyFull) => room.filled(whyFull));
      const all = [...receipts.values()];
      if (all.some(({ kind }) => kind === "accepted" || kind === "busy")) this.hooks.onAccepted();
      if (all.every(({ kind }) => kind === "accepted")) room.tookAll(all.length);
      const failure = all.find((receipt) => receipt.kind === "failed");
      if (failure) this.hooks.onFailure(new CallFailed(failure.message));
      return receipts;
    } catch (error) {
      this.hooks.onFailure(error);
      return new Map();
    }
  }

  /** Undefined if it has been cancelled meanwhile, even if it was resubmitted since. */
  private jobOf({ jobId, resubmission }: Placed): Job | undefined {
    const job = this.context.book.get(jobId);
    return job && needsThatPlace(job, resubmission) ? job : undefined;
  }

  private hold(entry: Placed): void {
    const { jobId, placement } = entry;
    const { book } = this.context;
    const reason = this.roomAt(placement).whyFull;
    const job = this.jobOf(entry);
    if (!job || reason === undefined || (job.heldFor === placement.site && job.reason?.endsWith(reason))) return;
    book.tellSoon(jobId, { kind: "held", site: placement.site, reason }).catch(this.hooks.onFailure);
  }

  /** A job that is to start at once does not wait for room with the others: the site answers for it. */
  private roomAt(placement: Placement): Room {
    const queue = placement.immediate ? "" : placement.queue;
    const { clock, settings } = this.context;
    const room = this.rooms.get(queue) ?? new Room(clock, () => settings().poll_interval, this.hooks.onReady);
    this.rooms.set(queue, room);
    return room;
  }
}

function groupOf({ submission, placement }: Waiting): string {
  return `${submission} ${placement.queue}`;
}
