// The peer: VictoriaMetrics, fed by remote write over plain HTTP.

import type { Closers } from "../../src/base/closers.ts";
import { sum } from "../support/benchmark.ts";
import { Background, freeEndpoint, until } from "../support/processes.ts";
import { type Contender, KeptConnection, type Query, type QueryKind } from "./contender.ts";
import { prometheusName, RemoteWrite } from "./remote-write.ts";
import { QUERIED, type SeriesName } from "./series.ts";
import { MINUTE_MS, nodeName, type Point, type Report, ROUND_MS, type Workload } from "./workload.ts";

export const VICTORIA = "victoria-metrics";
/** 2,000 samples, as Prometheus sends them. */
export const REPORTS_A_REQUEST = 20;

// Its windows end at their time, and Drover's begin there.
const endOf = (start: number, ms: number): string => String((start + ms - 1) / 1000);

export class Victoria implements Contender {
  private readonly remoteWrite = new RemoteWrite();

  private constructor(
    readonly server: Background,
    private readonly connection: KeptConnection,
  ) {}

  static async start(dir: string, closers: Closers): Promise<Victoria> {
    const endpoint = await freeEndpoint();
    // Drover keeps no answers either.
    const flags = [`-storageDataPath=${dir}`, `-httpListenAddr=${endpoint}`, "-search.disableCache"];
    const server = new Background({ argv: [VICTORIA, ...flags] }, closers);
    const connection = new KeptConnection(`http://${endpoint}`);
    await until(
      () => connection.ask("/health").then(Boolean, () => false),
      () => VICTORIA,
    );
    return new Victoria(server, connection);
  }

  async send(reports: readonly Report[]): Promise<void> {
    for (let first = 0; first < reports.length; first += REPORTS_A_REQUEST) {
      const body = this.remoteWrite.bodyOf(reports.slice(first, first + REPORTS_A_REQUEST));
      await this.connection.ask("/api/v1/write", body);
    }
  }

  /** Until it has written all that it holds in memory. */
  async flush(samples: number): Promise<void> {
    await this.connection.ask("/internal/force_flush");
    await until(
      async () => (await this.total(/^vm_rows\{type="storage/)) === samples && (await this.isAtRest()),
      () => `${VICTORIA} to hold ${samples} samples`,
    );
  }

  /** Samples and index. */
  async bytesWhenMerged(): Promise<number> {
    await this.connection.ask("/internal/force_merge");
    await this.server.says(/forced merge for partition_prefix="" has been successfully finished/);
    return await this.total(/^vm_data_size_bytes/);
  }

  queryCpuMs(): number {
    return this.server.cpuMs();
  }

  queries(workload: Workload): Record<QueryKind, Query> {
    const { shape } = workload;
    const metric = prometheusName(QUERIED);
    const spanMs = shape.rounds * ROUND_MS;
    const all = {
      query: `avg(avg_over_time(${metric}[1m]))`,
      start: endOf(shape.start, MINUTE_MS),
      end: endOf(shape.start, spanMs),
      step: "1m",
    };
    return {
      "one series": this.oneSeries(workload, QUERIED, workload.queriedNode),
      "all nodes by minute": this.query("query_range", all, MINUTE_MS - 1),
    };
  }

  oneSeries({ shape }: Workload, series: SeriesName, node: number): Query {
    const spanMs = shape.rounds * ROUND_MS;
    const query = `${prometheusName(series)}{node="${nodeName(node)}"}[${spanMs}ms]`;
    return this.query("query", { query, time: endOf(shape.start, spanMs) }, 0);
  }

  private query(route: string, parameters: Record<string, string>, windowMs: number): Query {
    const path = `/api/v1/${route}?${new URLSearchParams(parameters)}`;
    return {
      ask: () => this.connection.ask(path),
      pointsOf(answer) {
        const values: [number, string][] = JSON.parse(answer).data.result[0]?.values ?? [];
        return values.map(([seconds, value]): Point => [Math.round(seconds * 1000) - windowMs, Number(value)]);
      },
    };
  }

  private async isAtRest(): Promise<boolean> {
    return (await this.total(/^vm_active_merges/)) === 0;
  }

  private async total(metric: RegExp): Promise<number> {
    const lines = (await this.connection.ask("/metrics")).split("\n").filter((line) => metric.test(line));
    return sum(lines.map((line) => Number(line.slice(line.lastIndexOf(" ")))));
  }
}
