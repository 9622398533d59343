// Takes attempts in: their inputs, their orders, and then the batch system. Each step may have been done before.

import { codeOf, DroverError, messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import type { AttemptOrder, Receipt } from "../../../contracts/attempt.ts";
import { SiteRefused } from "../job-site.ts";
import { Arrivals } from "./arrivals.ts";
import { lotAtOnce } from "./at-once.ts";
import type { ByteReader } from "./byte-reader.ts";
import { clean } from "./endings.ts";
import { hostOf } from "./guests.ts";
import { withHabits } from "./habits.ts";
import { BATCH_ID, noteIn, writeNote } from "./notes.ts";
import type { Post } from "./post.ts";
import { Busy, NoRoom } from "./refusals.ts";
import { type Launch, type Lot, lotOfOne } from "./scheduler.ts";
import { launchScript } from "./shell.ts";
import { forgetTask } from "./slurm-array.ts";
import { isOverQuota, type Workdir } from "./workdir.ts";

/** For making folders, and again for submitting. What is left then comes in another call, before this one seems dead. */
const STEP_MS = 20_000;
/** So many jobs of a call pay for a fault of the site with a retry. That is enough to put the site aside. */
const MOST_FAILED_BY_THE_SITE = 3;

/** It has not been tried. */
class Postponed extends DroverError {}

export async function submit(post: Post, orders: readonly AttemptOrder[], contents: ByteReader): Promise<Receipt[]> {
  const call = new SubmitCall(post, orders);
  await call.findEarlier();
  await call.prepare(contents);
  await call.launch();
  return call.receipts();
}

class SubmitCall {
  /** By attempt: its batch id, or what keeps it from having one. */
  private readonly outcomes = new Map<string, { readonly batchId: string } | { readonly error: unknown }>();
  /** By an earlier call, whose batch job may yet turn up. */
  private readonly preparedBefore = new Set<string>();
  private runner = "";
  private readonly orders: readonly AttemptOrder[];

  constructor(
    private readonly post: Post,
    orders: readonly AttemptOrder[],
  ) {
    this.orders = orders.map((order) => {
      try {
        return withHabits(order, post.settings);
      } catch (error) {
        this.fail([order], error);
        return order;
      }
    });
  }

  async findEarlier(): Promise<void> {
    const { workdir, scheduler } = this.post;
    this.eachOpen(({ id }) => {
      if (workdir.folder(id).readOrder() === undefined) return;
      this.preparedBefore.add(id);
      const batchId = noteIn(workdir, id, BATCH_ID);
      if (batchId !== undefined) this.outcomes.set(id, { batchId });
    });
    const lost = this.open().flatMap(({ id }) => (this.preparedBefore.has(id) ? { id, batchId: null } : []));
    if (lost.length > 0) for (const [id, { batchId }] of await scheduler.look(lost)) this.outcomes.set(id, { batchId });
    this.eachOpen(({ id }) => requireUnclaimed(workdir, id));
  }

  async prepare(contents: ByteReader): Promise<void> {
    const { workdir } = this.post;
    const fresh = this.open().filter(({ id }) => !this.preparedBefore.has(id));
    let arrivals: Arrivals | undefined;
    try {
      this.runner = workdir.runner();
      if (fresh[0] === undefined) return;
      arrivals = new Arrivals(workdir.folder(fresh[0].id), fresh);
      await arrivals.receive(this.orders, contents);
      this.makeFolders(fresh, arrivals);
    } catch (cause) {
      this.fail(this.open(), refusalOf(cause, workdir));
    } finally {
      arrivals?.remove();
    }
  }

  async launch(): Promise<void> {
    const { workdir, scheduler, settings } = this.post;
    const launches: Launch[] = [];
    this.eachOpen((order) => {
      // A transfer may take long.
      requireUnclaimed(workdir, order.id);
      const { runner } = this;
      const folder = workdir.folder(order.id).path;
      const script = launchScript({ runner, folder, node: settings.node, scratch: settings.scratch });
      launches.push({ order, folder, script });
    });
    const queued = launches.filter(({ order }) => !order.immediate);
    const grouped = queued.length > 1 ? await scheduler.group?.(queued) : undefined;
    const lots = [
      ...launches.filter(({ order }) => order.immediate).map((launch) => lotAtOnce(this.post, launch)),
      ...(grouped ?? queued.map((launch) => lotOfOne(scheduler, launch))),
    ];
    const isLate = lateAfter(STEP_MS);
    /** By queue, since a limit may be one queue's. */
    const obstacles = new Map<string, unknown>();
    for (const lot of lots) {
      const orders = lot.launches.map(({ order }) => order);
      const queue = orders[0]?.queue ?? "";
      const obstacle = obstacles.get(queue) ?? (isLate() ? new Postponed("the site is slow") : undefined);
      const error = obstacle ?? (await this.submitLot(lot, isLate));
      if (error === undefined) continue;
      this.fail(orders, error);
      if (error instanceof NoRoom) obstacles.set(queue, error);
      // Each further command might wait out its deadline.
      else if (!(error instanceof SiteRefused || error instanceof Busy))
        obstacles.set(queue, new Postponed(messageOf(error)));
    }
  }

  receipts(): Receipt[] {
    let failedByTheSite = 0;
    return this.orders.map(({ id, guestOf }): Receipt => {
      const outcome = this.outcomes.get(id) ?? { error: new Postponed("the site is slow") };
      if ("batchId" in outcome) {
        const asGuest = guestOf !== undefined && hostOf(this.post.workdir, id) !== undefined;
        return { kind: "accepted", batchId: outcome.batchId, ...(asGuest && { asGuest }) };
      }
      const { error } = outcome;
      const message = oneLine(messageOf(error), 1000);
      if (error instanceof Busy && this.removeUnclaimed(id)) return { kind: "busy", message };
      const fault = error instanceof SiteRefused ? error.fault : undefined;
      const isSpared = fault === "site" && ++failedByTheSite > MOST_FAILED_BY_THE_SITE;
      const mayWait = isSpared || error instanceof NoRoom || error instanceof Postponed;
      if (mayWait && this.takeBack(id)) return { kind: "deferred", full: error instanceof NoRoom, message };
      // A broker does not come back to clean up at a site that keeps its user out.
      if (fault === "owner") this.removeUnclaimed(id);
      return fault === undefined ? { kind: "failed", message } : { kind: "refused", fault, message };
    });
  }

  private makeFolders(orders: readonly AttemptOrder[], arrivals: Arrivals): void {
    const { workdir } = this.post;
    const isLate = lateAfter(STEP_MS);
    for (const order of orders) {
      try {
        if (isLate()) this.fail([order], new Postponed("the site's disk is slow"));
        // It is a guest only once the queue has turned out to be full.
        else arrivals.prepare(workdir.folder(order.id), { ...order, guestOf: undefined });
      } catch (cause) {
        this.fail([order], refusalOf(cause, workdir));
      }
    }
  }

  /** Gives what has kept some of it out. */
  private async submitLot(lot: Lot, isLate: () => boolean): Promise<unknown> {
    const { batchIds, error } = await lot.submit(isLate).catch((error: unknown) => ({ batchIds: [], error }));
    for (const [index, { order, folder }] of lot.launches.entries()) {
      const batchId = batchIds[index];
      if (batchId === undefined) break;
      this.outcomes.set(order.id, { batchId });
      try {
        writeNote(folder, BATCH_ID, batchId);
      } catch {
        // The job is in, and can be found by its name.
      }
    }
    return error;
  }

  private takeBack(id: string): boolean {
    const { workdir } = this.post;
    try {
      if (this.preparedBefore.has(id) || workdir.claimant(id) !== "none") return false;
      forgetTask(workdir, id);
      return workdir.takeBack(id);
    } catch {
      return false;
    }
  }

  /** Says whether it has. */
  private removeUnclaimed(id: string): boolean {
    const { workdir } = this.post;
    try {
      return workdir.revoke(id) === "revoked" && clean(workdir, [id]).length === 0;
    } catch {
      // The refusal is the news, and may have the same cause.
      return false;
    }
  }

  private open(): AttemptOrder[] {
    return this.orders.filter(({ id }) => !this.outcomes.has(id));
  }

  private eachOpen(step: (order: AttemptOrder) => void): void {
    for (const order of this.open()) {
      try {
        step(order);
      } catch (error) {
        this.fail([order], error);
      }
    }
  }

  private fail(orders: readonly AttemptOrder[], error: unknown): void {
    for (const { id } of orders) if (!this.outcomes.has(id)) this.outcomes.set(id, { error });
  }
}

function lateAfter(ms: number): () => boolean {
  const end = performance.now() + ms;
  return () => performance.now() > end;
}

function refusalOf(cause: unknown, workdir: Workdir): SiteRefused {
  if (cause instanceof SiteRefused) return cause;
  const why = isOverQuota(cause) ? "the disk quota is used up" : messageOf(cause);
  const message = `the job's folder cannot be made in ${workdir.path}: ${why}`;
  if (isOverQuota(cause) || codeOf(cause) === "EACCES") return new SiteRefused(message, "owner", { cause });
  return new SiteRefused(message, codeOf(cause) === "ENAMETOOLONG" ? "job" : "site", { cause });
}

function requireUnclaimed(workdir: Workdir, id: string): void {
  const claimant = workdir.claimant(id);
  if (claimant === "revoked") throw new SiteRefused(`the attempt ${id} has been revoked`, "job");
  // Not a refusal, which would say that nothing runs.
  if (claimant === "runner") throw new DroverError(`the attempt ${id} has been started before`);
}
