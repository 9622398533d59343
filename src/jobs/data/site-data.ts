// Brings large inputs into the sites' caches, each once, and remembers what is there and how fast it went.

import type { Readable } from "node:stream";
import { type Clock, withDeadline } from "../../base/clock.ts";
import type { AttemptOrder } from "../../contracts/attempt.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import { CACHED_FROM_BYTES, MAX_HOLDINGS } from "../../contracts/site-data.ts";
import { type JobSites, SiteRefused } from "../sites/job-site.ts";
import { joined } from "../sites/travelling-inputs.ts";
import { askData } from "./ask-data.ts";
import { Holdings, keyOf } from "./holdings.ts";
import { TransferRates } from "./transfer-rates.ts";

export interface Consignment {
  readonly site: string;
  readonly owner: Owner;
  open(input: SandboxFile): Readable;
  /** Told of bytes that need not be sent, and with 0 that another's upload of the same file still moves. */
  advance(bytes: number): void;
}

interface Upload {
  readonly over: Promise<unknown>;
  readonly waiting: Set<Consignment>;
}

const OFFER_DEADLINE_MS = 3 * 60_000;

export class SiteData {
  readonly holdings: Holdings;
  readonly rates: TransferRates;
  /** By site, owner and checksum. */
  private readonly uploads = new Map<string, Upload>();

  constructor(
    private readonly sites: Pick<JobSites, "open">,
    home: string,
    private readonly clock: Clock,
  ) {
    this.holdings = new Holdings(sites, clock);
    this.rates = new TransferRates(home);
  }

  /**
   * The orders as they are to be submitted: what the site's cache now has is under `cached`, and no longer under
   * `inputs`. It makes at most two calls however many they are, and none without a large input.
   */
  async furnish(orders: readonly AttemptOrder[], consignment: Consignment): Promise<AttemptOrder[]> {
    const large = largeAmong(orders.flatMap(({ inputs }) => inputs)).slice(0, MAX_HOLDINGS);
    const present = await this.supply(large, consignment, false).catch((error: unknown) => {
      // The inputs then go with their jobs, and the submission shows whether the site takes those.
      if (error instanceof SiteRefused) return new Set<string>();
      throw error;
    });
    const sentAt = new Date(this.clock.now()).toISOString();
    return orders.map((whole) => {
      const order = whole.payload.data ? { ...whole, sentAt } : whole;
      const cached = order.inputs.filter(({ sha256 }) => present.has(sha256));
      if (cached.length === 0) return order;
      return { ...order, cached, inputs: order.inputs.filter(({ sha256 }) => !present.has(sha256)) };
    });
  }

  /** Gives the sums of those that the cache has afterwards. With `stays` they remain until they are removed. */
  async supply(files: readonly SandboxFile[], consignment: Consignment, stays: boolean): Promise<Set<string>> {
    if (files.length === 0) return new Set();
    const keys = files.map(({ sha256 }) => `${keyOf(consignment.site, consignment.owner)} ${sha256}`);
    for (let other = this.uploadOf(keys); other !== undefined; other = this.uploadOf(keys)) {
      other.waiting.add(consignment);
      await other.over;
    }
    const waiting = new Set<Consignment>();
    const work = this.upload(files, consignment, { stays, waiting }).finally(() => {
      for (const key of keys) this.uploads.delete(key);
    });
    const upload = { over: work.catch(() => {}), waiting };
    for (const key of keys) this.uploads.set(key, upload);
    const present = await work;
    this.holdings.settle(consignment.site, consignment.owner, files, present);
    return present;
  }

  private uploadOf(keys: readonly string[]): Upload | undefined {
    return this.uploads.get(keys.find((key) => this.uploads.has(key)) ?? "");
  }

  private async upload(
    files: readonly SandboxFile[],
    { site: name, owner, open, advance }: Consignment,
    { stays, waiting }: { stays: boolean; waiting: ReadonlySet<Consignment> },
  ): Promise<Set<string>> {
    const site = this.sites.open(name, owner);
    const offer = askData(site, { ask: "offer", files: [...files], stays });
    const { present: beside, wanted } = await withDeadline(this.clock, OFFER_DEADLINE_MS, offer);
    const among = (sums: readonly string[]): SandboxFile[] => {
      const chosen = new Set(sums);
      return files.filter(({ sha256 }) => chosen.has(sha256));
    };
    advance(totalBytes(among(beside)));
    const missing = among(wanted);
    if (missing.length === 0) return new Set(beside);
    async function* contents(): AsyncGenerator<Buffer> {
      for await (const chunk of joined(missing, open)) {
        for (const other of waiting) other.advance(0);
        yield chunk;
      }
    }
    const startedAt = this.clock.monotonic();
    const { present } = await askData(site, { ask: "put", files: missing, beside, stays }, contents);
    this.rates.note(name, totalBytes(missing), this.clock.monotonic() - startedAt);
    return new Set(present);
  }
}

/** Those that are worth caching, each content once. */
export function largeAmong(inputs: readonly SandboxFile[]): SandboxFile[] {
  const large = inputs.filter(({ bytes }) => bytes >= CACHED_FROM_BYTES);
  return [...new Map(large.map((input) => [input.sha256, input])).values()];
}

export function totalBytes(files: readonly { readonly bytes: number }[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}
