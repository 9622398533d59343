// What every known site offers, for people and for the broker. Each site is read at its own pace; questions are
// answered from what was last read, and never wait for one. It needs no head.

import type { Clock } from "../../base/clock.ts";
import type { Log } from "../../base/log.ts";
import type { CheckResult } from "../../contracts/health.ts";
import type { SiteModel } from "../../contracts/site-model.ts";
import type { QueueAd } from "../glue/ads.ts";
import type { LocalVerdicts } from "../verdicts/local-verdicts.ts";
import { type KnownSite, NOWHERE } from "./known-site.ts";
import type { Timing } from "./settings.ts";
import { SiteWatch } from "./site-watch.ts";
import { readingOfModel, type SiteSource } from "./source.ts";

export interface OwnSite {
  name(): string;
  /** From a cache. Undefined before it is first made, and once it is withdrawn. */
  model(): SiteModel | undefined;
}

export interface DirectoryOptions {
  readonly clock: Clock;
  readonly log: Log;
  readonly own?: OwnSite;
  /** They are laid over the ads that `sites` gives. */
  readonly verdicts?: Pick<LocalVerdicts, "overlay">;
}

const MAX_ID_LENGTH = 128;

export class Directory {
  private watches: SiteWatch[] = [];
  private lastOwn: { readonly model: SiteModel; readonly ads: readonly QueueAd[] } | undefined;

  constructor(private readonly options: DirectoryOptions) {}

  /** Reads these from now on, in place of those before. Resolves once each has been tried; nobody need wait for that. */
  async follow(sources: readonly SiteSource[], timing: Timing): Promise<void> {
    const { clock, log } = this.options;
    const keyOf = ({ name, address }: SiteSource): string => `${name} ${address}`;
    const before = new Map(this.watches.map((watch) => [keyOf(watch.source), watch]));
    // Several sites may share one list.
    const others = sources.filter(({ name, overridesOwn }) => overridesOwn || !this.isOwnName(name));
    this.watches = others.map((source) => {
      const known = before.get(keyOf(source));
      before.delete(keyOf(source));
      known?.reconfigure(source, timing);
      return known ?? new SiteWatch(source, timing, clock, log);
    });
    for (const dropped of before.values()) dropped.close();
    await Promise.all(this.watches.map((watch) => watch.read()));
  }

  /** Something has been mended. Resolves once each site that had failed has been tried again. */
  async retry(): Promise<void> {
    await Promise.all(this.watches.filter((watch) => watch.view().error !== null).map((watch) => watch.read()));
  }

  /** Resolves once each of these has been tried again. */
  async reread(names: readonly string[]): Promise<void> {
    await Promise.all(this.watches.filter(({ source }) => names.includes(source.name)).map((watch) => watch.read()));
  }

  /** The own site first. */
  sites(): KnownSite[] {
    const { own, verdicts } = this.options;
    const isOverridden = this.watches.some(({ source }) => this.isOwnName(source.name));
    const sites = [...(own && !isOverridden ? [this.ownSite(own)] : []), ...this.others()];
    return verdicts ? sites.map((site) => ({ ...site, ads: verdicts.overlay(site.name, site.ads) })) : sites;
  }

  others(): KnownSite[] {
    return this.watches.map((watch) => watch.view());
  }

  /** The finding `site:NAME` for each other site, but one that has only just been added. */
  findings(): CheckResult[] {
    return this.watches.flatMap((watch) => {
      const { name, freshness, error } = watch.view();
      const id = `site:${name}`.slice(0, MAX_ID_LENGTH);
      if (freshness === "fresh") return { id, status: "ok", message: "its data is current again" };
      if (freshness === "unread" && !watch.isOverdue) return [];
      return { id, status: "warning", message: `${freshness}: ${error ?? "it has not answered yet"}` };
    });
  }

  close(): void {
    for (const watch of this.watches) watch.close();
  }

  private isOwnName(name: string): boolean {
    return name.toLowerCase() === this.options.own?.name().toLowerCase();
  }

  private ownSite(own: OwnSite): KnownSite {
    const name = own.name();
    const model = own.model();
    if (model && model !== this.lastOwn?.model) this.lastOwn = { model, ads: readingOfModel(name, model).ads };
    const last = this.lastOwn;
    const site = { name, source: "self", warnings: [], readAt: last?.model.time ?? null, model } as const;
    const location = last?.model.location ?? NOWHERE;
    if (!last) return { ...site, location, freshness: "unread", error: null, ads: [] };
    if (!model) return { ...site, location, freshness: "withdrawn", error: last.model.stale, ads: [] };
    return {
      ...site,
      location,
      freshness: model.stale === null ? "fresh" : "stale",
      error: model.stale,
      ads: last.ads,
    };
  }
}
