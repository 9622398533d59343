// The second slots of the broker's batch jobs: which there are, who is to have each, and the word that lets a guest in.
// All of it follows from the book and from what the hosts' runners say, so a new broker needs nothing of the last.

import { messageOf } from "../../base/errors.ts";
import { isOver, type Owner } from "../../contracts/broker.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import type { FromSlot } from "../../contracts/share.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import type { AttemptNews } from "../lifecycle/decide.ts";
import { type Attempt, idOfAttempt, type Job, jobOfAttempt, needsPlace, openAttempt } from "../lifecycle/job.ts";
import { SlotLine, type SlotState } from "./slot-line.ts";

export interface Host {
  /** Of the attempt. */
  readonly id: string;
  readonly job: Job;
  readonly attempt: Attempt;
}

export interface Slot extends Host {
  readonly state: SlotState;
}

export interface HostedSlot extends Slot {
  readonly hostSpec: JobSpec;
}

interface Watched {
  readonly host: Host;
  readonly line: SlotLine;
  /** Read when a guest first asks. */
  spec?: JobSpec;
}

export interface SlotHooks {
  readonly onFree: (owner: Owner) => void;
  readonly onGuestEnded: (jobId: string) => void;
}

/** For each person at each site. A sweep may have thousands of slots, and one person needs few. */
export const MOST_WATCHED = 64;

export class Slots {
  /** By `groupOf`, then by job. */
  private readonly hosts = new Map<string, Map<string, Host>>();
  private readonly groupOfJob = new Map<string, string>();
  private readonly lines = new Map<string, Watched>();
  /** By host: the job that is on its way there. Its runner knows nothing of that yet. */
  private readonly promised = new Map<string, string>();
  /** The jobs whose hosts have yet to answer for them. */
  private readonly knocking = new Map<string, Job>();
  private readonly unreviewed = new Set<string>();
  private isClosed = false;

  constructor(
    private readonly context: BrokerContext,
    private readonly hooks: SlotHooks,
  ) {}

  /** Those of the owner's batch jobs that run, as they are for this job. */
  of(owner: Owner, jobId?: string): Slot[] {
    return [...this.lines].flatMap(([id, { host, line }]): Slot[] => {
      if (!isSamePerson(host.job.owner, owner)) return [];
      const latest = this.hosts.get(groupOf(host))?.get(host.job.id) ?? host;
      const { state } = line;
      if (state.kind === "none" && !latest.attempt.claimed) return [];
      const rival = this.comingTo(id);
      const isPromised = state.kind === "offered" && rival !== undefined && rival !== jobId;
      return [{ ...latest, state: isPromised ? { kind: "taken", guest: rival } : state }];
    });
  }

  async withSpecs(owner: Owner, jobId?: string): Promise<HostedSlot[]> {
    for (const { id, job } of this.of(owner)) {
      const watched = this.lines.get(id);
      if (watched) watched.spec ??= (await this.context.book.order(job.id)).spec;
    }
    return this.of(owner, jobId).flatMap((slot) => {
      const hostSpec = this.lines.get(slot.id)?.spec;
      return hostSpec ? { ...slot, hostSpec } : [];
    });
  }

  /** In place of any slot that the job was promised before. */
  promise(jobId: string, host: string | undefined): void {
    for (const [id, holder] of this.promised) if (holder === jobId) this.promised.delete(id);
    if (host !== undefined) this.promised.set(host, jobId);
  }

  hear(job: Job): void {
    const attempt = openAttempt(job);
    this.noteHost(job, attempt);
    if (!job.interactive) return;
    this.knocking.delete(job.id);
    if (attempt?.guestOf !== undefined) this.address(job, attempt, attempt.guestOf);
    else if (attempt !== undefined && attempt.waitsBecause === undefined) this.release(job);
    else if (isOver(job.state)) this.release(job);
  }

  close(): void {
    this.isClosed = true;
    for (const { line } of this.lines.values()) line.close();
    this.lines.clear();
  }

  private release(job: Job): void {
    const had = [...this.promised.values()].includes(job.id);
    this.promise(job.id, undefined);
    if (had) this.hooks.onFree(job.owner);
  }

  private comingTo(host: string): string | undefined {
    const job = this.context.book.get(this.promised.get(host) ?? "");
    return job && (needsPlace(job) || openAttempt(job)?.claimed === false) ? job.id : undefined;
  }

  private address(guest: Job, attempt: Attempt, host: string): void {
    if (attempt.phase !== "following") return;
    const id = idOfAttempt(guest, attempt);
    const line = this.lines.get(host)?.line;
    if (guest.state === "cancelled") line?.send({ kind: "end", id });
    if (guest.state === "cancelled" || attempt.claimed || attempt.performanceLoss !== undefined) return;
    this.knocking.set(guest.id, guest);
    line?.send({ kind: "take", id });
  }

  private noteHost(job: Job, attempt: Attempt | undefined): void {
    const before = this.groupOfJob.get(job.id);
    if (before !== undefined) {
      this.hosts.get(before)?.delete(job.id);
      this.groupOfJob.delete(job.id);
      this.reviewSoon(before);
    }
    if (!attempt?.offersSlot || attempt.phase !== "following" || isOver(job.state)) return;
    const host = { id: idOfAttempt(job, attempt), job, attempt };
    const group = groupOf(host);
    this.hosts.set(group, (this.hosts.get(group) ?? new Map<string, Host>()).set(job.id, host));
    this.groupOfJob.set(job.id, group);
    this.reviewSoon(group);
  }

  /** Once for all the jobs of a commit. */
  private reviewSoon(group: string): void {
    if (this.unreviewed.has(group)) return;
    this.unreviewed.add(group);
    queueMicrotask(() => {
      this.unreviewed.delete(group);
      if (!this.isClosed) this.review(group);
    });
  }

  /** A job that is still queued is watched too: its runner dials in long before a poll would show that it runs. */
  private review(group: string): void {
    const weigh = ({ id, job, attempt }: Host): number[] => {
      const state = this.lines.get(id)?.line.state.kind;
      const runs = attempt.claimed || state === "offered";
      return [Number(state === "taken" || this.promised.has(id)), Number(runs), job.cpus, Number(state !== undefined)];
    };
    const weighed = [...(this.hosts.get(group)?.values() ?? [])].map((host) => ({ host, weights: weigh(host) }));
    weighed.sort((a, b) => b.weights.map((weight, index) => weight - (a.weights[index] ?? 0)).find(Boolean) ?? 0);
    const wanted = new Map(weighed.slice(0, MOST_WATCHED).map(({ host }) => [host.id, host]));
    for (const [id, { host, line }] of this.lines) {
      if (groupOf(host) !== group || wanted.has(id)) continue;
      line.close();
      this.lines.delete(id);
      this.promised.delete(id);
    }
    for (const [id, host] of wanted) if (!this.lines.has(id)) this.lines.set(id, { host, line: this.lineTo(host) });
    if (wanted.size === 0) this.hosts.delete(group);
  }

  private lineTo(host: Host): SlotLine {
    const { channels, clock } = this.context;
    return new SlotLine(clock, {
      open: (signal, onWait) => channels.open(host.attempt.site, host.job.owner, host.id, "share", signal, onWait),
      hear: (message) => this.heardFrom(host, message),
    });
  }

  private heardFrom(host: Host, message: FromSlot): void {
    if (message.kind === "slot") {
      for (const guest of [...this.knocking.values()]) if (openAttempt(guest)?.guestOf === host.id) this.hear(guest);
      if (message.offer !== null && message.guest === null) this.hooks.onFree(host.job.owner);
      return;
    }
    const guest = this.context.book.get(jobOfAttempt(message.id));
    const attempt = guest && openAttempt(guest);
    if (!guest || attempt?.guestOf !== host.id || idOfAttempt(guest, attempt) !== message.id) return;
    if (message.kind !== "taken") this.release(guest);
    if (message.kind === "ended") this.hooks.onGuestEnded(guest.id);
    else if (message.kind === "refused") this.tell(guest, attempt, { kind: "turned-away", reason: message.reason });
    else this.tell(guest, attempt, { kind: "let-in", performanceLoss: message.performanceLoss });
  }

  private tell(guest: Job, attempt: Attempt, news: AttemptNews): void {
    const { book, log } = this.context;
    book.tell(guest.id, { ...news, attempt: attempt.number }).catch((error) => {
      log.warn(`what a shared slot says of job ${guest.id} could not be stored: ${messageOf(error)}`);
    });
  }
}

/** A person who is mapped to another account has other folders and rights. */
export function isSamePerson(one: Owner, other: Owner): boolean {
  return one.key === other.key && one.account === other.account && one.runsBroker === other.runsBroker;
}

function groupOf({ job, attempt }: Host): string {
  return JSON.stringify([job.owner.key, attempt.site]);
}
