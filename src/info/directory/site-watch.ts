// Reads one site again and again, keeps the last good reading, and judges how far that still counts.

import { type Clock, type Timer, withDeadline } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { Freshness } from "../../contracts/site-model.ts";
import type { QueueAd } from "../glue/ads.ts";
import { type KnownSite, NOWHERE } from "./known-site.ts";
import type { Timing } from "./settings.ts";
import type { SiteReading, SiteSource } from "./source.ts";

/** Times are monotonic. */
interface Kept {
  readonly reading: SiteReading;
  readonly at: number;
  readonly expiresAt: number;
  readonly readAt: string;
  staleAds?: readonly QueueAd[];
}

const MAX_WARNINGS = 50;
const FIRST_RETRY_MS = 1000;

export class SiteWatch {
  private kept: Kept | undefined;
  private error: string | undefined;
  private failures = 0;
  private readonly since: number;
  private triedAt = Number.NEGATIVE_INFINITY;
  private attempt: Promise<void> | undefined;
  /** Stands until the source has really ended, which may be long after its deadline. */
  private outstanding: AbortController | undefined;
  private timer: Timer | undefined;
  private closed = false;

  constructor(
    public source: SiteSource,
    private timing: Timing,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    this.since = clock.monotonic();
  }

  reconfigure(source: SiteSource, timing: Timing): void {
    this.source = source;
    this.timing = timing;
  }

  /** Reads now, unless a reading is under way, and then at its pace. It never rejects. */
  read(): Promise<void> {
    this.timer?.cancel();
    this.attempt ??= this.tryOnce().then(() => {
      this.attempt = undefined;
      // Heads that start together find each other soon.
      const retry = this.failures === 0 ? Number.POSITIVE_INFINITY : FIRST_RETRY_MS * 2 ** (this.failures - 1);
      if (!this.closed) this.timer = this.clock.after(Math.min(this.timing.every, retry), () => void this.read());
    });
    return this.attempt;
  }

  close(): void {
    this.closed = true;
    this.timer?.cancel();
    this.outstanding?.abort();
  }

  /** It has never been read, and by now a reading would be stale. */
  get isOverdue(): boolean {
    return !this.kept && this.clock.monotonic() - this.since > this.timing.stale_after;
  }

  view(): KnownSite {
    const { kept } = this;
    const { freshness, why } = this.judge();
    const site: KnownSite = {
      name: this.source.name,
      source: this.source.kind,
      freshness,
      readAt: kept?.readAt ?? null,
      error: this.error ?? why ?? null,
      warnings: kept?.reading.warnings ?? [],
      location: kept?.reading.location ?? NOWHERE,
      ads: [],
      model: undefined,
    };
    if (!kept || freshness === "withdrawn") return site;
    const { ads, model, totals } = kept.reading;
    if (freshness === "fresh") return { ...site, ads, model, totals };
    kept.staleAds ??= ads.map((ad) => ({ ...ad, attributes: { ...ad.attributes, DroverStale: true } }));
    return { ...site, ads: kept.staleAds, totals, model: model && { ...model, stale: site.error } };
  }

  private judge(): { readonly freshness: Freshness; readonly why?: string } {
    if (!this.kept) return { freshness: "unread" };
    const { reading, at, expiresAt } = this.kept;
    const { stale_after, withdraw_after } = this.timing;
    const now = this.clock.monotonic();
    // Data that expires between two readings is no fault of the site, so that counts only once it was asked again.
    if (this.triedAt > expiresAt) {
      const isOver = now - expiresAt > withdraw_after - stale_after || now - at > withdraw_after;
      const why = reading.stale ?? `its data expired ${formatDuration(now - expiresAt)} ago, by its own validity`;
      return { freshness: isOver ? "withdrawn" : "stale", why: oneLine(why) };
    }
    if (now - at > stale_after) {
      const why = `it was last read ${formatDuration(now - at)} ago`;
      return { freshness: now - at > withdraw_after ? "withdrawn" : "stale", why };
    }
    return reading.stale === null ? { freshness: "fresh" } : { freshness: "stale", why: oneLine(reading.stale) };
  }

  private async tryOnce(): Promise<void> {
    try {
      this.keep(await this.readInTime());
      this.error = undefined;
      this.failures = 0;
    } catch (cause) {
      const error = oneLine(messageOf(cause));
      if (this.failures++ === 0 && !this.closed) this.log.warn(`site ${this.source.name} cannot be read: ${error}`);
      this.error = error;
    }
    this.triedAt = this.clock.monotonic();
  }

  private async readInTime(): Promise<SiteReading> {
    if (this.outstanding) throw new DroverError(`${this.source.address} has still not answered`);
    const { timeout: timeoutMs } = this.timing;
    const controller = new AbortController();
    const reading = this.source.read({ timeoutMs, signal: controller.signal }).finally(() => {
      this.outstanding = undefined;
    });
    this.outstanding = controller;
    try {
      return await withDeadline(this.clock, timeoutMs, reading);
    } finally {
      controller.abort();
    }
  }

  private keep(reading: SiteReading): void {
    // A BDII that is filling, or a file cut between two entries, looks just so.
    if (reading.ads.length === 0 && !reading.model && this.view().ads.length > 0) {
      throw new DroverError(`${this.source.address} no longer has any queue`);
    }
    const at = this.clock.monotonic();
    const more = reading.warnings.length - MAX_WARNINGS;
    const warnings = reading.warnings.slice(0, MAX_WARNINGS).map((warning) => oneLine(warning));
    this.kept = {
      reading: { ...reading, warnings: more > 0 ? [...warnings, `and ${more} more`] : warnings },
      at,
      expiresAt: at + (reading.validForMs ?? Number.POSITIVE_INFINITY),
      readAt: new Date(this.clock.now()).toISOString(),
    };
  }
}
