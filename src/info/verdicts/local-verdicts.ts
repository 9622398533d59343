// What the probes of this head or this user have found out about any site, for as long as it is valid.

import { statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Clock } from "../../base/clock.ts";
import type { ProbeVerdict } from "../../contracts/probe-verdict.ts";
import type { ProbeResult } from "../../contracts/probes.ts";
import { attributeOf, type QueueAd } from "../glue/queue-ad.ts";
import { withVerdicts } from "./attributes.ts";
import { type HeldVerdict, heldVerdictsOf, readVerdictFiles, verdictFolder } from "./folder.ts";
import { latestVerdicts } from "./verdicts.ts";

/** Placing one job asks several times. */
const LOOK_EVERY_MS = 50;
/** A second change so soon after one may leave the folder's time as it was. */
const COARSEST_FILE_TIME_MS = 2000;
const NONE: readonly never[] = [];

export class LocalVerdicts {
  private bySite = new Map<string, readonly HeldVerdict[]>();
  private madeFrom: readonly unknown[] = NONE;
  private nextExpiry = Number.POSITIVE_INFINITY;
  private filed: readonly HeldVerdict[] = NONE;
  private folder: { readonly changedAt: number; readonly seenAt: number; isSettled: boolean } | undefined;
  private lookedAt = Number.NEGATIVE_INFINITY;
  private readonly overlays = new WeakMap<readonly QueueAd[], { held: unknown; ads: readonly QueueAd[] }>();

  /** `results` are a head's: the same array until one of them changes. */
  constructor(
    private readonly home: string,
    private readonly clock: Clock,
    private readonly results: () => readonly ProbeResult[] = () => NONE,
  ) {}

  /** For a site's model. Undefined if there are none. */
  of(site: string): ProbeVerdict[] | undefined {
    const held = this.heldAt(site);
    return held && latestVerdicts(held.map(({ verdict }) => verdict));
  }

  /** The same array until the ads or their verdicts change. */
  overlay(site: string, ads: readonly QueueAd[]): readonly QueueAd[] {
    const held = this.heldAt(site);
    if (held === undefined) return ads;
    const known = this.overlays.get(ads);
    if (known?.held === held) return known.ads;
    const made = { held, ads: overlaid(ads, held) };
    this.overlays.set(ads, made);
    return made.ads;
  }

  private heldAt(site: string): readonly HeldVerdict[] | undefined {
    this.lookAtFolder();
    const [results, now] = [this.results(), this.clock.now()];
    if (results !== this.madeFrom[0] || this.filed !== this.madeFrom[1] || now >= this.nextExpiry) {
      this.madeFrom = [results, this.filed];
      const all = [...results.flatMap(heldVerdictsOf), ...this.filed];
      this.index(all.filter(({ validUntil }) => Date.parse(validUntil) > now));
    }
    return this.bySite.get(site.toLowerCase());
  }

  private index(valid: readonly HeldVerdict[]): void {
    const before = this.bySite;
    this.bySite = new Map();
    this.nextExpiry = Number.POSITIVE_INFINITY;
    for (const held of valid) {
      const site = held.site.toLowerCase();
      this.bySite.set(site, [...(this.bySite.get(site) ?? []), held]);
      this.nextExpiry = Math.min(this.nextExpiry, Date.parse(held.validUntil));
    }
    // So that one site's result does not make the ads of all others anew.
    for (const [site, held] of before) if (isDeepStrictEqual(held, this.bySite.get(site))) this.bySite.set(site, held);
  }

  private lookAtFolder(): void {
    const now = this.clock.monotonic();
    if (now - this.lookedAt < LOOK_EVERY_MS) return;
    this.lookedAt = now;
    const path = verdictFolder(this.home);
    try {
      const changedAt = statSync(path).mtimeMs;
      if (changedAt !== this.folder?.changedAt) this.folder = { changedAt, seenAt: now, isSettled: false };
      if (this.folder.isSettled) return;
      this.folder.isSettled = now - this.folder.seenAt > COARSEST_FILE_TIME_MS;
      this.filed = [...readVerdictFiles(path).values()];
    } catch {
      // Most homes have no such folder.
      this.folder = undefined;
      this.filed = NONE;
    }
  }
}

/** A verdict is of its own host's queues. Where the site publishes no such host, it is of all. */
function overlaid(ads: readonly QueueAd[], held: readonly HeldVerdict[]): QueueAd[] {
  const hostOf = (ad: QueueAd): string => String(attributeOf(ad.attributes, "GlueCEInfoHostName") ?? "").toLowerCase();
  const published = new Set(ads.map(hostOf));
  return ads.map((ad) => {
    const own = held.filter(({ host }) => host.toLowerCase() === hostOf(ad) || !published.has(host.toLowerCase()));
    return withVerdicts(
      ad,
      own.map(({ verdict }) => verdict),
    );
  });
}
