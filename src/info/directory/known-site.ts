// What the directory says of one site.

import type { SiteGlance, SiteModel } from "../../contracts/site-model.ts";
import { saysLoginNeeded } from "../../contracts/ssh-address.ts";
import type { QueueAd } from "../glue/ads.ts";
import { figuresOf } from "../glue/glance.ts";
import type { Totals } from "../glue/published.ts";

export interface KnownSite
  extends Readonly<Pick<SiteGlance, "name" | "source" | "freshness" | "readAt" | "error" | "location">> {
  readonly warnings: readonly string[];
  /** None while it is withdrawn or unread. While it is stale, each has `DroverStale`. */
  readonly ads: readonly QueueAd[];
  /** Only a Drover head has one, and not while it is withdrawn. */
  readonly model: SiteModel | undefined;
  readonly totals?: Totals;
}

export const NOWHERE: SiteModel["location"] = { place: null, latitude: null, longitude: null };

export function glanceOf({ ads, model, totals, warnings, ...site }: KnownSite): SiteGlance {
  return {
    ...site,
    loginNeeded: saysLoginNeeded(site.error),
    warnings: [...warnings],
    ...figuresOf(ads, model),
    ...totals,
  };
}
