// The archive of samples, as the API gives it.

import * as z from "zod";
import { expandHostlist } from "../base/hostlist.ts";
import { HEAD } from "./envelope.ts";

export const RESOLUTIONS = ["raw", "5m", "1h"] as const;
export type Resolution = (typeof RESOLUTIONS)[number];
export const STATISTICS = ["mean", "min", "max"] as const;
export type Statistic = (typeof STATISTICS)[number];
export const ACROSS = ["mean", "min", "max", "sum"] as const;
export type Across = (typeof ACROSS)[number];

/** The node of a series that joins several. */
export const ALL_NODES = "*";

/** A hostlist that may also name the head. */
export function namedNodes(hostlist: string): string[] {
  const others = hostlist.replace(/(?<=^|[,\s])@head(?=$|[,\s])/gi, "");
  if (others === hostlist) return expandHostlist(hostlist);
  return /[^,\s]/.test(others) ? [HEAD, ...expandHostlist(others)] : [HEAD];
}

/** GET /history and GET /history/chart. `nodes`, `group` and `job` narrow each other. */
export const historyQuery = z.object({
  name: z.string().min(1).max(400).describe("A group, a metric with all its instances, or one series"),
  nodes: z.string().max(10_000).optional().describe("A hostlist; `@head` is the head itself"),
  group: z.string().max(128).optional().describe("A group of the configuration, a partition or a sub-cluster"),
  job: z.string().max(128).optional().describe("A batch job: its nodes, and by default its time"),
  since: z.iso.datetime().optional().describe("Default: an hour before `until`"),
  until: z.iso.datetime().optional().describe("Default: now"),
  stepMs: z.coerce.number().int().min(1).optional(),
  statistic: z.enum(STATISTICS).optional().describe("What stands for the samples of a step; default mean"),
  across: z.enum(ACROSS).optional().describe("Joins the nodes into one series"),
});
export type HistoryQuery = z.infer<typeof historyQuery>;

/** GET /history/names. */
export const nodeChoice = historyQuery.pick({ nodes: true, group: true, job: true });
export type NodeChoice = z.infer<typeof nodeChoice>;

/** With the answer of GET /history, which is a bare list. The step is absent where samples come as they were taken. */
export const RESOLUTION_HEADER = "drover-resolution";
export const STEP_HEADER = "drover-step-ms";

export const chartQuery = historyQuery.extend({
  points: z.coerce.number().int().min(2).max(2000).default(360).describe("Chooses the step, unless that is given"),
});
export type ChartQuery = HistoryQuery & { readonly points?: number };

const column = z.array(z.number().nullable()).describe("One value for each step; null in a gap");

/** Series on one grid of times. */
export const chart = z.object({
  since: z.string().describe("The start of the first step, in ISO 8601 UTC"),
  stepMs: z.number(),
  resolution: z.enum(RESOLUTIONS),
  series: z.array(z.object({ node: z.string(), metric: z.string(), values: column, lows: column, highs: column })),
});
export type Chart = z.infer<typeof chart>;
