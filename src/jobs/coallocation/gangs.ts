// Sends the parts of jobs that span sites, and keeps a barrier for each set that is open.

import { DroverError, messageOf } from "../../base/errors.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import { type Job, openAttempt, transferKeyOf } from "../lifecycle/job.ts";
import type { Lane } from "../lifecycle/lane.ts";
import type { Placement } from "../matching/placement.ts";
import { Barrier, deadlineOf, RUNNER_MARGIN_SECONDS } from "./barrier.ts";
import { partOrders } from "./part-order.ts";
import { isPart, partsWith } from "./parts.ts";

export interface GangHooks {
  readonly laneFor: (site: string, owner: Owner) => Lane;
  /** Its attempts could not be stored, and it needs a place again. */
  readonly giveBack: (jobId: string) => void;
}

export class Gangs {
  /** By job. */
  private readonly barriers = new Map<string, Barrier>();
  /** By job, what makes matching forget its open set. */
  private readonly counted = new Map<string, (() => void) | undefined>();
  private isClosed = false;

  constructor(
    private readonly context: BrokerContext,
    private readonly hooks: GangHooks,
  ) {}

  send(job: Job, set: Placement): void {
    this.counted.set(job.id, set.uncount);
    this.submit(job, set).catch((error) => {
      if (this.isClosed) return;
      this.context.log.warn(`the parts of ${job.id} will be sent again: ${messageOf(error)}`);
      if (!this.barriers.has(job.id)) this.uncount(job.id);
      this.hooks.giveBack(job.id);
    });
  }

  hear(job: Job): void {
    const lead = openAttempt(job);
    const known = this.barriers.get(job.id);
    if (known && known.lead !== lead?.number) {
      known.close();
      this.barriers.delete(job.id);
      this.uncount(job.id);
    }
    if (this.isClosed || !isPart(lead)) return;
    const laneAt = (site: string): Lane => this.hooks.laneFor(site, job.owner);
    const barrier = this.barriers.get(job.id) ?? new Barrier(this.context, job, lead, laneAt);
    this.barriers.set(job.id, barrier);
    barrier.hear(job);
    if (!lead.part.isReleased && job.state !== "cancelled") return;
    for (const part of partsWith(job, lead)) {
      this.context.transfers.stopSending(transferKeyOf(job, part), new DroverError("it was released"));
    }
  }

  close(): void {
    this.isClosed = true;
    for (const barrier of this.barriers.values()) barrier.close();
  }

  private async submit(job: Job, set: Placement): Promise<void> {
    const { book, inputs, settings } = this.context;
    const order = await book.order(job.id);
    const { parts = [] } = set;
    const waitSeconds =
      deadlineOf(settings().barrier_timeout, `${job.id}-${job.attempts.length}`) / 1000 + RUNNER_MARGIN_SECONDS;
    const orders = partOrders(job, order, set, waitSeconds);
    const lost = orders[0]?.inputs.find(({ sha256, bytes }) => inputs.renew(job.owner, sha256) !== bytes);
    if (lost) {
      await book.tell(job.id, { kind: "impossible", reason: `the broker's copy of ${lost.path} is gone` });
      return this.uncount(job.id);
    }
    // The book answers later than the lanes take note of the orders, so none of them is asked about before it is sent.
    const placed = book.tell(job.id, { kind: "set-placed", parts, waitSeconds, resubmission: job.resubmitted?.key });
    const isStored = placed.then(Boolean, () => false);
    for (const part of orders) void this.hooks.laneFor(part.span?.site ?? "", job.owner).sendPart(part, isStored);
    if ((await placed) === undefined) this.uncount(job.id);
  }

  private uncount(jobId: string): void {
    this.counted.get(jobId)?.();
    this.counted.delete(jobId);
  }
}
