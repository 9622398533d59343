// A server that is asked the two queries, and how their cost is measured.

import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { BLOCK_NODES } from "../../src/archive/samples/tiers.ts";
import { OTHER_GAUGES, type SeriesName } from "./series.ts";
import type { Point, Workload } from "./workload.ts";

export type QueryKind = "one series" | "all nodes by minute";

export interface Query {
  ask(): Promise<string>;
  pointsOf(answer: string): Point[];
}

export interface Contender {
  queries(workload: Workload): Record<QueryKind, Query>;
  oneSeries(workload: Workload, series: SeriesName, node: number): Query;
  /** So far, in all the processes that answer a query. */
  queryCpuMs(): number;
}

/** In each of several turns. The first turn only warms up. */
const REPEATS: Readonly<Record<QueryKind, number>> = { "one series": 400, "all nodes by minute": 20 };
// VictoriaMetrics keeps twelve digits of a value.
const TOLERANCE = 1e-9;

/** CPU milliseconds a query, for each contender in each turn. They take turns, so that noise falls on all. */
export async function costOfQuery(
  kind: QueryKind,
  contenders: readonly Contender[],
  workload: Workload,
  turns: number,
): Promise<number[][]> {
  const expected = kind === "one series" ? workload.oneSeries() : workload.meanByMinute();
  const costs = contenders.map((): number[] => []);
  for (let turn = 0; turn <= turns; turn++) {
    for (const [index, contender] of contenders.entries()) {
      const { ask, pointsOf } = contender.queries(workload)[kind];
      assertSame(pointsOf(await ask()), expected, kind);
      const before = contender.queryCpuMs();
      for (let repeat = 0; repeat < REPEATS[kind]; repeat++) await ask();
      if (turn > 0) costs[index]?.push((contender.queryCpuMs() - before) / REPEATS[kind]);
    }
  }
  return costs;
}

/** The mean, over series that are each asked for once and share no chunk, so that no cache has them. */
export async function costOfUnreadSeries(contender: Contender, workload: Workload): Promise<number> {
  const nodes = Array.from(
    { length: Math.ceil(workload.shape.nodes / BLOCK_NODES) },
    (_, block) => block * BLOCK_NODES,
  );
  const queries = OTHER_GAUGES.flatMap((series) => nodes.map((node) => contender.oneSeries(workload, series, node)));
  const before = contender.queryCpuMs();
  for (const { ask, pointsOf } of queries) {
    if (pointsOf(await ask()).length === 0) throw new Error("a series has no points");
  }
  return (contender.queryCpuMs() - before) / queries.length;
}

function assertSame(points: readonly Point[], expected: readonly Point[], kind: QueryKind): void {
  if (points.length !== expected.length) throw new Error(`${kind}: ${points.length} points, not ${expected.length}`);
  for (const [index, [time, value]] of expected.entries()) {
    const [givenTime, given = Number.NaN] = points[index] ?? [];
    if (givenTime === time && Math.abs(given - value) <= TOLERANCE * Math.abs(value)) continue;
    throw new Error(`${kind}: ${given} at ${givenTime}, not ${value} at ${time}`);
  }
}

/** One connection, kept open. */
export class KeptConnection {
  private readonly client;
  private readonly agent;

  constructor(
    private readonly origin: string,
    private readonly headers: Readonly<Record<string, string>> = {},
    ca?: string,
  ) {
    this.client = origin.startsWith("https:") ? https : http;
    this.agent = new this.client.Agent({ keepAlive: true, ca });
  }

  /** A GET, or with a body a POST. Rejects unless it succeeds. */
  async ask(path: string, body?: Uint8Array | string): Promise<string> {
    const options = { agent: this.agent, headers: this.headers, method: body === undefined ? "GET" : "POST" };
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      this.client
        .request(this.origin + path, options, resolve)
        .on("error", reject)
        .end(body);
    });
    const answer = await text(response);
    if ((response.statusCode ?? 0) >= 300) throw new Error(`${path} answered ${response.statusCode}: ${answer}`);
    return answer;
  }
}
