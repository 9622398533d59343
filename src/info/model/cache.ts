// The head's site model. It is made from what is in memory, so that no request reaches the batch system or the archive.

import type { Clock } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { BatchJob, BatchNode, BatchPartition, Listing } from "../../contracts/batch.ts";
import { BATCH_JOBS, BATCH_NODES, BATCH_PARTITIONS } from "../../contracts/batch.ts";
import { carries, type Envelope } from "../../contracts/envelope.ts";
import type { SiteModel } from "../../contracts/site-model.ts";
import type { BatchState } from "./inputs.ts";

export type Listings = Pick<BatchState, "nodes" | "partitions" | "jobs">;

export interface CacheOptions {
  readonly clock: Clock;
  lifetimeMs(): number;
  /** How long a model is given out before it is made again. */
  reuseMs(): number;
  build(listings: Listings, time: number): SiteModel;
}

const LIFETIMES_UNTIL_WITHDRAWN = 3;

/** The last listing that could be read, and why there is no later one. */
class LastGood<Item> {
  items: readonly Item[] | undefined;
  readAt = Number.NEGATIVE_INFINITY;
  error: string | undefined;

  take(listing: Listing<Item>, now: number): void {
    this.error = "error" in listing ? listing.error : undefined;
    if ("error" in listing) return;
    this.items = listing.items;
    this.readAt = now;
  }

  get hasAnswered(): boolean {
    return this.items !== undefined || this.error !== undefined;
  }
}

export class SiteModelCache {
  private readonly nodes = new LastGood<BatchNode>();
  private readonly partitions = new LastGood<BatchPartition>();
  private readonly jobs = new LastGood<BatchJob>();
  private made: { readonly model: SiteModel; readonly at: number } | undefined;
  private noteAnswered = (): void => {};
  /** Resolves once each listing has been tried. */
  readonly answered = new Promise<void>((resolve) => {
    this.noteAnswered = resolve;
  });

  constructor(private readonly options: CacheOptions) {}

  take(envelope: Envelope): void {
    const now = this.options.clock.monotonic();
    if (carries(envelope, BATCH_NODES)) this.nodes.take(envelope.payload, now);
    else if (carries(envelope, BATCH_PARTITIONS)) this.partitions.take(envelope.payload, now);
    else if (carries(envelope, BATCH_JOBS)) this.jobs.take(envelope.payload, now);
    else return;
    this.made = undefined;
    if (this.nodes.hasAnswered && this.partitions.hasAnswered && this.jobs.hasAnswered) this.noteAnswered();
  }

  /** Undefined before the batch system is first read, and once the model is withdrawn. */
  current(): SiteModel | undefined {
    const { clock, lifetimeMs, reuseMs, build } = this.options;
    const now = clock.monotonic();
    const isKept = ({ readAt }: LastGood<unknown>): boolean => now - readAt <= LIFETIMES_UNTIL_WITHDRAWN * lifetimeMs();
    const [nodes, partitions, jobs] = [this.nodes.items, this.partitions.items, this.jobs.items];
    if (!nodes || !partitions || !isKept(this.nodes) || !isKept(this.partitions)) return undefined;
    if (this.made && now - this.made.at < reuseMs()) return this.made.model;

    // A site is still worth publishing when its jobs cannot be counted.
    const used = [this.nodes, this.partitions, this.jobs].filter(isKept);
    const ageMs = now - Math.min(...used.map(({ readAt }) => readAt));
    const error = used.find((listing) => listing.error !== undefined)?.error;
    const model = {
      ...build({ nodes, partitions, jobs: isKept(this.jobs) ? jobs : undefined }, clock.now() - ageMs),
      validSeconds: lifetimeMs() / 1000,
      stale: error !== undefined || ageMs > lifetimeMs() ? whyStale(error, ageMs) : null,
    };
    this.made = { model, at: now };
    return model;
  }

  /** Says why there is none. */
  required(): SiteModel {
    const model = this.current();
    if (model) return model;
    const cause = this.nodes.error ?? this.partitions.error ?? "it has not answered";
    throw new DroverError(`nothing is published while the batch system cannot be read: ${oneLine(cause, 300)}`);
  }
}

function whyStale(error: string | undefined, ageMs: number): string {
  if (error === undefined) return `the batch system was last read ${formatDuration(ageMs)} ago`;
  return `the batch system cannot be read: ${oneLine(error, 300)}`;
}
