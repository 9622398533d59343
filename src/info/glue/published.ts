// What a site's GLUE says of the site as a whole, and of its own age.

import type { SiteModel } from "../../contracts/site-model.ts";
import { type Entry, hasClass, valuesOf } from "../ldif/entry.ts";
import { sum } from "../model/statistics.ts";
import { firstOf, targetsOf } from "./entry-index.ts";

export interface Totals {
  readonly slots: number;
  readonly freeSlots: number;
}

export interface Published {
  /** Only Drover publishes them. The figures of queues cannot be added up, since queues may share nodes. */
  readonly totals: Totals | undefined;
  readonly location: SiteModel["location"];
  /** Why the site calls its data stale. */
  readonly stale: string | null;
  /** When its queues were read and for how long that holds, where it says so. */
  readonly lifetime: { readonly createdAt: number; readonly validSeconds: number } | null;
}

export function readPublished(entries: readonly Entry[]): Published {
  const all = (objectClass: string): Entry[] => entries.filter((entry) => hasClass(entry, objectClass));
  const [site] = all("GlueSite");
  const [place] = all("GLUE2Location");
  const [share] = all("GLUE2ComputingShare");
  const datum = (key: string): string | undefined => {
    const entry = all("GlueServiceData").find((candidate) => firstOf(candidate, "GlueServiceDataKey") === key);
    return firstOf(entry, "GlueServiceDataValue");
  };
  const degrees = (name: string, limit: number): number | null => {
    const value = Number(firstOf(site, `GlueSite${name}`) ?? firstOf(place, `GLUE2Location${name}`));
    return Math.abs(value) <= limit ? value : null;
  };

  const [stale = null] = [
    ...all("GlueCE").flatMap((element) => targetsOf(element, "GlueCECapability", "Stale")),
    ...all("GLUE2ComputingShare").flatMap((entry) => targetsOf(entry, "GLUE2EntityOtherInfo", "Stale")),
  ];
  const createdAt = Date.parse(firstOf(share, "GLUE2EntityCreationTime") ?? datum("CreationTime") ?? "");
  const validSeconds = Number(firstOf(share, "GLUE2EntityValidity") ?? datum("Validity"));
  const extras = [
    all("GlueServiceData").map((entry) => firstOf(entry, "GlueServiceDataValue") ?? ""),
    all("GLUE2ExecutionEnvironment").map((entry) => valuesOf(entry, "GLUE2EntityOtherInfo").join("; ")),
  ];
  return {
    totals: extras.map(totalsIn).find((totals) => totals !== undefined),
    location: {
      place: firstOf(site, "GlueSiteLocation") ?? firstOf(place, "GLUE2LocationPlace") ?? null,
      latitude: degrees("Latitude", 90),
      longitude: degrees("Longitude", 180),
    },
    stale,
    lifetime: Number.isFinite(createdAt) && validSeconds > 0 ? { createdAt, validSeconds } : null,
  };
}

/** Each text has the extras of one sub-cluster, or something else. */
function totalsIn(texts: readonly string[]): Totals | undefined {
  const figure = (text: string, key: string): number => Number(new RegExp(`(?:^|; )${key}=(\\d+)`).exec(text)?.[1]);
  const parts = texts
    .map((text) => ({ slots: figure(text, "Slots"), freeSlots: figure(text, "FreeSlots") }))
    .filter(({ slots, freeSlots }) => Number.isFinite(slots + freeSlots));
  if (parts.length === 0) return undefined;
  return { slots: sum(parts.map(({ slots }) => slots)), freeSlots: sum(parts.map(({ freeSlots }) => freeSlots)) };
}
