// The jobs that one call submits: their orders, for as many as a call should carry.

import type { AttemptOrder } from "../../contracts/attempt.ts";
import { specAt } from "../../contracts/job-habits.ts";
import type { Placement } from "../matching/placement.ts";
import type { BrokerContext } from "./context.ts";
import { idOfAttempt, type Job, type JobOrder } from "./job.ts";
import { bytesOf } from "./result-files.ts";

/** Beyond what its first job needs. The first jobs of a sweep with large inputs should not wait for the last. */
const MOST_INPUT_BYTES = 256 << 20;
/** Half of what a head takes. */
const MOST_ORDER_BYTES = 8 << 20;

export interface Placed {
  readonly jobId: string;
  readonly placement: Placement;
  /** The key of the job's latest resubmission when it was placed. A later one may bring other demands and parents. */
  readonly resubmission: string | undefined;
}

export interface Packed extends Placed {
  readonly order: AttemptOrder;
}

export class Parcel {
  readonly jobs: Packed[] = [];
  /** By checksum, what the broker's copies have. */
  private readonly sizes = new Map<string, number | undefined>();
  private inputBytes = 0;
  private orderBytes = 0;

  constructor(private readonly context: BrokerContext) {}

  /** False if there is no room for it. A job whose input is gone is aborted. */
  async pack(job: Job, found: Placement): Promise<boolean> {
    const { book, inputs: files } = this.context;
    const order = this.withDefaultLoss(job, orderOf(job, await book.order(job.id), found));
    const offersSlot = !job.interactive && order.payload.performanceLoss !== undefined;
    const placement: Placement = offersSlot ? { ...found, offersSlot } : found;
    const added = order.inputs.filter(({ sha256 }) => !this.sizes.has(sha256));
    this.orderBytes += Buffer.byteLength(JSON.stringify(order));
    if (this.jobs.length > 0) {
      this.inputBytes += bytesOf(added);
      if (this.inputBytes > MOST_INPUT_BYTES || this.orderBytes > MOST_ORDER_BYTES) return false;
    }
    for (const { sha256 } of added) this.sizes.set(sha256, files.renew(job.owner, sha256));
    const lost = order.inputs.find(({ sha256, bytes }) => this.sizes.get(sha256) !== bytes);
    if (lost) await book.tell(job.id, { kind: "impossible", reason: `the broker's copy of ${lost.path} is gone` });
    else this.jobs.push({ jobId: job.id, placement, resubmission: job.resubmitted?.key, order });
    return true;
  }

  /** A probe measures its site, and so is never slowed. */
  private withDefaultLoss({ interactive, isProbe }: Job, order: AttemptOrder): AttemptOrder {
    const performanceLoss = order.payload.performanceLoss ?? this.context.settings().performance_loss;
    if (interactive || isProbe || performanceLoss === undefined) return order;
    return { ...order, payload: { ...order.payload, performanceLoss } };
  }
}

export function orderOf(job: Job, { spec, inputs }: JobOrder, placement: Placement): AttemptOrder {
  const { name, vo, resources, payload } = specAt(spec, placement.site);
  const { queue, subCluster, hostlist, received = [], after, immediate, guestOf } = placement;
  const replaced = new Set(received.map(({ path }) => path));
  return {
    id: idOfAttempt(job, { number: job.attempts.length + 1 }),
    jobId: job.id,
    name,
    queue,
    subCluster,
    hostlist,
    vo,
    resources,
    payload,
    inputs: [...inputs.filter(({ path }) => !replaced.has(path)), ...received],
    after,
    immediate: immediate && { looksFree: immediate.way === "free" },
    guestOf,
    startsOverAfter: job.startsOverAfter,
  };
}
