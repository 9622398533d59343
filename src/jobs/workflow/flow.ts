// One workflow in memory: its nodes as they are in the store, and which of them are held back. It does no I/O, and all
// that matters is rebuilt from the store after a crash.

import { isOver } from "../../contracts/broker.ts";
import type { News } from "../lifecycle/decide.ts";
import { type Attempt, idOfAttempt, isActive, type Job, needsPlace, openAttempt } from "../lifecycle/job.ts";
import { type Gate, gateOf, prospectOf } from "./gate.ts";
import type { Edge, Plan } from "./plan.ts";
import { Slots } from "./slots.ts";

export interface Review {
  /** Nodes that should ask again. */
  readonly wake: string[];
  readonly news: { readonly id: string; readonly news: News }[];
}

export class Flow {
  private readonly nodes = new Map<string, Job>();
  private readonly parents = new Map<string, Edge[]>();
  private readonly children = new Map<string, string[]>();
  private readonly active = new Set<string>();
  private readonly slots = new Slots();
  private submitsAhead = true;
  /** Nodes that were turned away, each with what it was told. */
  private readonly held = new Map<string, string>();
  /** Those of them that lack only a slot, in the order in which they asked. */
  private readonly queue = new Set<string>();
  /** Nodes on their way to a site, each with the attempts that it will be queued behind. */
  private readonly admitted = new Map<string, readonly string[]>();
  private readonly changed = new Set<string>();

  constructor(plan: Plan, jobs: readonly Job[]) {
    this.follow(plan);
    // Parents were sent before their children, which can then share their slots again.
    const sentAt = (job: Job): number => openAttempt(job)?.startedAt ?? 0;
    for (const job of jobs.toSorted((one, other) => sentAt(one) - sentAt(other))) this.hear(job);
  }

  get isOver(): boolean {
    return this.active.size === 0;
  }

  /** A resubmission may bring another plan. */
  follow(plan: Plan): void {
    this.parents.clear();
    this.children.clear();
    for (const edge of plan.edges) {
      append(this.parents, edge.child, edge);
      append(this.children, edge.parent, edge.child);
    }
    this.slots.most = plan.maxRunning ?? Number.POSITIVE_INFINITY;
    this.submitsAhead = plan.submitAhead ?? true;
    for (const id of this.active) this.changed.add(id);
  }

  hear(job: Job): void {
    const { id } = job;
    const before = this.nodes.get(id);
    this.nodes.set(id, job);
    if (isActive(job)) this.active.add(id);
    else this.active.delete(id);
    if (openAttempt(job)) this.slots.occupy(id, this.parentIds(id));
    else if (isOver(job.state) || (before && openAttempt(before))) this.slots.free(id);
    if (!needsPlace(job)) {
      this.admitted.delete(id);
      this.recall(id);
    }
    this.changed.add(id);
    if (before && outlineOf(before) === outlineOf(job)) return;
    for (const other of [...(this.children.get(id) ?? []), ...this.parentIds(id)]) this.changed.add(other);
  }

  /** Unless it must wait or be skipped, it has a slot until it is `turnedAway` or its attempt ends. */
  admit(id: string): Gate | undefined {
    const job = this.nodes.get(id);
    if (job === undefined || !needsPlace(job)) return undefined;
    this.recall(id);
    const gate = this.gateOf(job);
    if (gate.kind === "skip" || gate.kind === "wait") {
      this.turnedAway(id, gate);
      return gate;
    }
    if (!this.slots.take(id, this.parentIds(id))) {
      this.turnedAway(id, gate);
      this.queue.add(id);
      const full = `it waits its turn: Max_Running_Nodes is ${this.slots.most}`;
      return { kind: "wait", reason: gate.kind === "ahead" ? gate.reason : full };
    }
    const open = gate.kind === "ahead" ? gate.open : [];
    this.letGo(id);
    this.admitted.set(
      id,
      open.map((parent) => idOfAttempt(parent.job, parent.attempt)),
    );
    return gate;
  }

  /** It is woken when its gate is no longer this one. */
  turnedAway(id: string, gate: Gate): void {
    const job = this.nodes.get(id);
    if (job === undefined || !needsPlace(job)) return;
    this.slots.free(id);
    this.letGo(id);
    this.held.set(id, markOf(gate));
    this.changed.add(id);
  }

  /** To be looked at again, since what was decided for it could not be stored. */
  doubt(id: string): void {
    this.changed.add(id);
  }

  /** What follows from the changes since the last review. */
  review(): Review {
    const review: Review = { wake: [], news: [] };
    for (const id of this.changed) {
      const job = this.nodes.get(id);
      if (job === undefined) continue;
      if (this.held.has(id) && this.held.get(id) !== markOf(this.gateOf(job))) {
        this.recall(id);
        review.wake.push(id);
      }
      for (const attempt of job.attempts) {
        const news = this.newsFor(job, attempt);
        if (news) review.news.push({ id, news });
      }
    }
    this.changed.clear();
    for (const id of this.queue) {
      if (!this.slots.take(id, this.parentIds(id))) break;
      this.recall(id);
      review.wake.push(id);
    }
    return review;
  }

  private newsFor(job: Job, attempt: Attempt): News | undefined {
    const { number, phase, after, claimed, freedAt } = attempt;
    if (phase === "lent") return this.isBorrowed(job, attempt) ? undefined : { kind: "returned", attempt: number };
    if (phase !== "following" || after === undefined || claimed || freedAt !== undefined) return undefined;
    const prospect = prospectOf(attempt, (id) => this.nodes.get(id));
    if (prospect.kind === "lost") return { kind: "parent-lost", attempt: number, reason: prospect.reason };
    return prospect.kind === "free" ? { kind: "parents-done", attempt: number } : undefined;
  }

  /** Whether a child's runner will yet read the attempt's folder. */
  private isBorrowed(parent: Job, lent: Attempt): boolean {
    const id = idOfAttempt(parent, lent);
    return (this.children.get(parent.id) ?? []).some((childId) => {
      const child = this.nodes.get(childId);
      const attempt = child && !isOver(child.state) ? openAttempt(child) : undefined;
      if (attempt === undefined) return this.admitted.get(childId)?.includes(id);
      return !hasItsFiles(attempt) && attempt.after?.some((awaited) => awaited.id === id);
    });
  }

  private gateOf(job: Job): Gate {
    const edges = this.parents.get(job.id) ?? [];
    const parents = edges.map(({ parent, files }) => ({ job: this.nodes.get(parent), files }));
    return gateOf(job, parents, this.submitsAhead);
  }

  private parentIds(id: string): string[] {
    return (this.parents.get(id) ?? []).map(({ parent }) => parent);
  }

  private recall(id: string): void {
    this.held.delete(id);
    this.queue.delete(id);
  }

  /** It no longer needs the folders that it was admitted with. */
  private letGo(id: string): void {
    if (this.admitted.get(id)?.length) for (const parent of this.parentIds(id)) this.changed.add(parent);
    this.admitted.delete(id);
  }
}

function hasItsFiles({ stages }: Attempt): boolean {
  return stages.some(({ stage, status }) => stage === "stage-in" && status === "ok");
}

/** All of a node that bears on its parents and children. */
function outlineOf(job: Job): string {
  const last = job.attempts.at(-1);
  const attempt = last && [last.number, last.phase, last.batchId, last.odd !== null, hasItsFiles(last)];
  return JSON.stringify([isOver(job.state), attempt]);
}

function markOf(gate: Gate): string {
  return JSON.stringify([gate.kind, "reason" in gate && gate.reason, "site" in gate && gate.site]);
}

function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
