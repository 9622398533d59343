// A way to learn what one site offers.

import type { SiteGlance, SiteModel } from "../../contracts/site-model.ts";
import { adsOfModel, type QueueAd } from "../glue/ads.ts";
import type { Totals } from "../glue/published.ts";

export interface SiteReading {
  readonly ads: readonly QueueAd[];
  /** Only a Drover head has one. */
  readonly model?: SiteModel;
  /** Of the whole site, where its GLUE says so. */
  readonly totals?: Totals;
  readonly location: SiteModel["location"];
  readonly warnings: readonly string[];
  /** Why the site itself calls its data stale. */
  readonly stale: string | null;
  /** How much longer the data holds by its own account, if it says. Negative once that is over. */
  readonly validForMs?: number;
}

export interface SiteSource {
  readonly name: string;
  readonly kind: SiteGlance["source"];
  /** Where it reads. What was read is kept over a reload if this and the name stay the same. */
  readonly address: string;
  /** It counts even if it has this site's own name, and then in place of this site. */
  readonly overridesOwn?: boolean;
  /** All that the site offers, or it rejects. It is never called twice at once; `signal` says when nobody waits for it. */
  read(limit: { readonly timeoutMs: number; readonly signal: AbortSignal }): Promise<SiteReading>;
}

/** `name` is what the site is called here, which need not be what it calls itself. */
export function readingOfModel(name: string, model: SiteModel, counted?: (ad: QueueAd) => QueueAd): SiteReading {
  const ads = adsOfModel(model, counted).map((ad) => ({
    ...ad,
    site: name,
    attributes: { ...ad.attributes, DroverSite: name },
  }));
  const warnings = model.name === name ? [] : [`it calls itself ${model.name}`];
  return { ads, model, location: model.location, warnings, stale: model.stale };
}
