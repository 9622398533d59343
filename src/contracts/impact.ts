// What plugins cost, and asking for samples: the metric, the request to an agent, and the API's bodies.

import * as z from "zod";
import { sampleRequest } from "./plugins.ts";

/** The sensor that publishes `impact.cpu_percent{PLUGIN}`. */
export const IMPACT = "impact";
/** Beside the plugins: what the daemon used outside their calls, and what its children had used when they ended. */
export const REST = "(rest)";
export const CHILDREN = "(children)";

/** Limits of a request for samples, from a plugin or an operator. */
export const FASTEST_REQUEST_MS = 1000;
export const LONGEST_REQUEST_MS = 3_600_000;

/** Answers with what is being done, in words. */
export const SAMPLE = {
  name: "sample",
  parameters: z.lazy(() => sampleRequest.unwrap().extend({ asker: z.string().max(100) })),
  result: z.string().max(500),
};

/** Percentages are of one core, over each node's latest span: 30 rounds unless it is tuned. */
export interface PluginUsage {
  /** A plugin, REST or CHILDREN. */
  name: string;
  /** How many nodes have a figure for it. */
  nodes: number;
  meanPercent: number;
  maxPercent: number;
  maxNode: string;
}

export interface UsageReport {
  /** The costliest first. */
  plugins: PluginUsage[];
  /** The head's own. Empty when nodes were named. */
  head: PluginUsage[];
  /** How many nodes have figures. */
  measured: number;
  /** A hostlist of those that are silent, or have sent none yet. */
  missing: string;
}

export interface SampleOrder {
  plugin: string;
  /** A hostlist, or `@head`. Default: every node. */
  nodes?: string;
  /** With neither, it is sampled once. */
  everyMs?: number;
  forMs?: number;
}
