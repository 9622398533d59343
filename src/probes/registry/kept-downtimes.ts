// A downtime that has happened stays part of its month, also once its source has dropped it.

import { sameName } from "../../base/text.ts";
import type { Downtime } from "./service.ts";

/** Three years, which outlasts the results. */
const KEPT_MS = 1100 * 86_400_000;

/** Those that are listed now, and of the others what lies in the past. */
export function keepPast(kept: readonly Downtime[], listed: readonly Downtime[], now: number): Downtime[] {
  const byId = new Map(listed.map((downtime) => [downtime.id, downtime]));
  const typed = listed.filter(({ origin }) => origin === "configuration");
  const past = kept
    .filter(({ id, start, end }) => !byId.has(id) && start < now && end > now - KEPT_MS)
    .filter((old) => !typed.some((downtime) => corrects(downtime, old)))
    .map((old) => ({ ...old, end: Math.min(old.end, now) }));
  return [...byId.values(), ...past].sort((one, other) => one.start - other.start);
}

/** An entry of the configuration has no id to follow it by, so one that overlaps is taken as its new form. */
function corrects(downtime: Downtime, old: Downtime): boolean {
  const overlap = downtime.start < old.end && old.start < downtime.end;
  return (
    overlap && downtime.origin === old.origin && sameName(downtime.site, old.site) && sameName(downtime.host, old.host)
  );
}
