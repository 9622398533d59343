// Calls for what plugins cost, and for samples out of turn.

import type { ActionResult } from "../contracts/api.ts";
import type { SampleOrder, UsageReport } from "../contracts/impact.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

/** Without a hostlist: every node, and the head. */
export function pluginUsage(head: Connection, nodes?: string): Promise<UsageReport> {
  return request(head, "GET", nodes === undefined ? "/impact" : `/impact?nodes=${encodeURIComponent(nodes)}`);
}

export function samplePlugin(head: Connection, order: SampleOrder): Promise<ActionResult[]> {
  return request(head, "POST", "/impact/sample", order);
}
