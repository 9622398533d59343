// Archived metrics, from a head.

import type { Series } from "../contracts/api.ts";
import { type Chart, type ChartQuery, type HistoryQuery, type NodeChoice, STEP_HEADER } from "../contracts/metrics.ts";
import type { Connection } from "./connection.ts";
import { open, readJson, request, withQuery } from "./http.ts";

export interface Samples {
  /** The step that was used; undefined where the samples are as they were taken. */
  readonly stepMs: number | undefined;
  readonly series: Series[];
}

export async function metricSamples(head: Connection, query: HistoryQuery): Promise<Samples> {
  const response = await open(head, "GET", withQuery("/history", query));
  const step = response.headers[STEP_HEADER];
  return { stepMs: step === undefined ? undefined : Number(step), series: await readJson(head, response) };
}

export function metricChart(head: Connection, query: ChartQuery): Promise<Chart> {
  return request(head, "GET", withQuery("/history/chart", query));
}

export function metricNames(head: Connection, choice: NodeChoice): Promise<string[]> {
  return request(head, "GET", withQuery("/history/names", choice));
}
