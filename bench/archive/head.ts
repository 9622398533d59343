// The built head as a process of its own, with every feature that it has by default, and its bus.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Closers } from "../../src/base/closers.ts";
import { findConnection } from "../../src/client/connection.ts";
import type { IssuedToken, Series, SiteStatus, TokenRequest } from "../../src/contracts/api.ts";
import { Background, drover, freeEndpoint, runToEnd } from "../support/processes.ts";
import { type Contender, KeptConnection, type Query, type QueryKind } from "./contender.ts";
import type { Database } from "./databases.ts";
import { QUERIED, type SeriesName } from "./series.ts";
import { SiteBus } from "./site-bus.ts";
import { HOUR_MS, MINUTE_MS, nodeName, type Point, ROUND_MS, type Workload } from "./workload.ts";

export const QUERIED_NAME = `${QUERIED.group}.${QUERIED.key}`;

export class Head implements Contender {
  private running: { readonly process: Background; readonly api: KeptConnection } | undefined;
  private token: string | undefined;

  private constructor(
    readonly home: string,
    readonly database: Database,
    readonly bus: SiteBus,
    private readonly closers: Closers,
  ) {}

  /** It does not run yet. */
  static async install(home: string, database: Database, closers: Closers): Promise<Head> {
    const bus = await freeEndpoint();
    const settings = {
      batch: "local",
      listen: await freeEndpoint(),
      // Not the head's child, so that each has its own CPU time.
      bus: { listen: bus, url: `tls://${bus}` },
      store: database.url === undefined ? undefined : { url: database.url },
    };
    mkdirSync(home, { recursive: true, mode: 0o700 });
    writeFileSync(join(home, "drover.yaml"), JSON.stringify(settings));
    runToEnd(drover(home, "init", "--site", "bench", "--address", "127.0.0.1"));
    return new Head(home, database, await SiteBus.start(home, bus, closers), closers);
  }

  get process(): Background {
    return this.current.process;
  }

  async start(): Promise<void> {
    const process = new Background(drover(this.home, "head"), this.closers);
    await process.says(/head is ready/);
    const { url, token, ca } = findConnection(this.home);
    const connectAs = (bearer: string | undefined): KeptConnection =>
      new KeptConnection(
        `${url}/api/v1`,
        { authorization: `Bearer ${bearer}`, "content-type": "application/json" },
        ca,
      );
    // A user's token is looked up in the store, unlike that of the head's own account.
    const request: TokenRequest = { name: "bench", role: "viewer", lifetimeMs: HOUR_MS };
    this.token ??= (JSON.parse(await connectAs(token).ask("/tokens", JSON.stringify(request))) as IssuedToken).token;
    this.running = { process, api: connectAs(this.token) };
  }

  ask(path: string, parameters: Record<string, string> = {}): Promise<string> {
    return this.current.api.ask(`${path}?${new URLSearchParams(parameters)}`);
  }

  /** Throws unless it has taken every message, and judged the health reports. */
  async assertHeard(nodes: number): Promise<void> {
    const status: SiteStatus = JSON.parse(await this.ask("/status"));
    if (status.nodes.byHealth.healthy >= nodes && Object.values(status.bus.dropped).every((count) => count === 0))
      return;
    throw new Error(`the head has not heard ${nodes} healthy nodes: ${JSON.stringify([status.nodes, status.bus])}`);
  }

  queryCpuMs(): number {
    return this.process.cpuMs() + (this.database.server?.cpuMs() ?? 0);
  }

  queries(workload: Workload): Record<QueryKind, Query> {
    return {
      "one series": this.oneSeries(workload, QUERIED, workload.queriedNode),
      "all nodes by minute": this.query(workload, { name: QUERIED_NAME, stepMs: String(MINUTE_MS), across: "mean" }),
    };
  }

  oneSeries(workload: Workload, { group, key }: SeriesName, node: number): Query {
    return this.query(workload, { name: `${group}.${key}`, nodes: nodeName(node) });
  }

  private query({ shape }: Workload, parameters: Record<string, string>): Query {
    const since = new Date(shape.start).toISOString();
    const until = new Date(shape.start + shape.rounds * ROUND_MS).toISOString();
    return {
      ask: () => this.ask("/history", { since, until, ...parameters }),
      pointsOf(answer) {
        const [series] = JSON.parse(answer) as Series[];
        return (series?.points ?? []).map(([time, value]): Point => [Date.parse(time), value]);
      },
    };
  }

  private get current(): NonNullable<Head["running"]> {
    if (!this.running) throw new Error("the head has not been started");
    return this.running;
  }
}
