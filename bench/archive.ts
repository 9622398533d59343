// The archive beside VictoriaMetrics: a real head, fed real frames over NATS with TLS, and asked over HTTPS.

import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Closers } from "../src/base/closers.ts";
import { needs } from "../test/support/peers.ts";
import { needsPostgres } from "../test/support/postgres.ts";
import { longChart } from "./archive/long-chart.ts";
import { SERIES } from "./archive/series.ts";
import { sideBySide } from "./archive/side-by-side.ts";
import { VICTORIA } from "./archive/victoria.ts";
import { HOUR_MS, ROUND_MS } from "./archive/workload.ts";
import type { Benchmark, Figure, Run } from "./support/benchmark.ts";

const NODES = Number(process.env.ARCHIVE_NODES ?? 1000);
const ROUNDS = HOUR_MS / ROUND_MS;

/** What a part has started ends with it. */
async function part(run: Run, title: string, measure: (run: Run) => Promise<Figure[]>): Promise<Figure[]> {
  if (!title.includes(process.env.ARCHIVE_PART ?? "")) return [];
  const closers = new Closers();
  const dir = join(run.dir, "part");
  mkdirSync(dir);
  run.closers.add(() => closers.close());
  closers.add(() => rmSync(dir, { recursive: true, force: true }));
  const figures = await measure({ ...run, dir, closers });
  await closers.close();
  return figures.map((figure) => ({ ...figure, label: `${title}: ${figure.label}` }));
}

export const archive: Benchmark = {
  name: "archive",
  rounds: 5,
  describe: (rounds) =>
    `${NODES} nodes x ${SERIES.length} series x ${ROUNDS} rounds; for a query, the median of ${rounds} turns`,
  needs: () => ["nats-server", VICTORIA, "pgrep", "fincore"].map((name) => needs.program(name)),
  async measure(run) {
    if (!Number.isInteger(NODES) || NODES < 1) throw new Error("ARCHIVE_NODES must be a whole number from 1");
    const shape = { nodes: NODES, rounds: ROUNDS, start: (Math.floor(Date.now() / HOUR_MS) - 2) * HOUR_MS };
    return [
      ...(await part(run, "regular", (own) => sideBySide(own, { ...shape, ragged: false }))),
      ...(await part(run, "ragged", (own) => sideBySide(own, { ...shape, ragged: true }))),
      ...(await part(run, "chart", (own) => longChart(own, NODES))),
      ...(needsPostgres ? [{ label: "on PostgreSQL", value: undefined, unit: "" }] : []),
    ];
  },
};
