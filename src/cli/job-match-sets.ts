// The sets of sites in `drover job match`, for a job that may span them.

import { oneLine } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import type { MatchedSet } from "../contracts/broker.ts";
import { table } from "./output.ts";

export function setLines(sets: readonly MatchedSet[], limit: number): string[] {
  if (sets.length === 0) return ["No set of sites can take it now."];
  const shown = sets.slice(0, limit);
  const hasDoubts = shown.some(({ doubts }) => doubts.length > 0);
  const rows = shown.map(({ parts, rank, isEstimate, bytesPerSecond, rttSeconds, doubts }) => [
    rank === null ? "-" : `${isEstimate ? "~" : ""}${Number(rank.toPrecision(10))}`,
    String(parts.length),
    oneLine(parts.map(({ site, queue, cpus }) => `${site}/${queue} ${cpus}`).join(" + "), 2000),
    bytesPerSecond === null ? "-" : `${formatSize(bytesPerSecond)}/s`,
    rttSeconds === null ? "-" : `${Number((rttSeconds * 1000).toPrecision(3))} ms`,
    ...(hasDoubts ? [doubts.join("; ")] : []),
  ]);
  const titles = [
    "RANK",
    "SITES",
    "QUEUES AND CPUS",
    "BANDWIDTH",
    "ROUND TRIP",
    ...(hasDoubts ? ["LATER, SINCE"] : []),
  ];
  return [
    "Sets of sites with enough free CPUs:",
    ...table([titles, ...rows]),
    ...(sets.length > limit ? [`and ${sets.length - limit} more; --all lists them`] : []),
    ...(shown.some(({ isEstimate }) => isEstimate) ? ["~ with assumed figures, where none are measured"] : []),
  ];
}
