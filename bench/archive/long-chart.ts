// A chart of 30 days against one of an hour, each the first request to a new head whose database is not in memory.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { EventLog } from "../../src/archive/event-log.ts";
import { SampleArchive } from "../../src/archive/samples/sample-archive.ts";
import { systemClock } from "../../src/base/clock.ts";
import { silentLog as log } from "../../src/base/log.ts";
import { Random } from "../../src/base/random.ts";
import type { Chart, Resolution } from "../../src/contracts/metrics.ts";
import { openHeadStore } from "../../src/roles/head-home.ts";
import { type Figure, median, type Run } from "../support/benchmark.ts";
import { sqliteIn, sqlitePath } from "./databases.ts";
import { Head, QUERIED_NAME } from "./head.ts";
import { QUERIED } from "./series.ts";
import { HOUR_MS, nodeName, ROUND_MS } from "./workload.ts";

const DAY_MS = 24 * HOUR_MS;
const MONTH_MS = 30 * DAY_MS;
// An hour's roll-up has three different numbers, as it would from 360 samples, and the month is made in seconds.
const OLD_ROUND_MS = HOUR_MS / 3;
const COLD_STARTS = 3;

interface Span {
  readonly name: string;
  readonly ms: number;
  readonly resolution: Resolution;
}

const SPANS: readonly Span[] = [
  { name: "an hour", ms: HOUR_MS, resolution: "raw" },
  { name: "30 days", ms: MONTH_MS, resolution: "1h" },
];
const CHARTS = { "the nodes' mean": { across: "mean" }, "a line for each node": {} };

export async function longChart({ dir, closers }: Run, nodes: number): Promise<Figure[]> {
  const home = join(dir, "head");
  const head = await Head.install(home, sqliteIn(home), closers);
  const end = Math.floor(Date.now() / HOUR_MS) * HOUR_MS;
  await archiveMonth(home, nodes, end);

  const figures: Figure[] = [];
  for (const [chart, parameters] of Object.entries(CHARTS)) {
    const times = SPANS.map((): number[] => []);
    for (let start = 0; start < COLD_STARTS; start++) {
      for (const [index, span] of SPANS.entries()) {
        const { ms, answer } = await coldChart(head, { ...parameters, ...periodOf(span, end) });
        assertWhole(answer, span, "across" in parameters ? 1 : nodes);
        times[index]?.push(ms);
      }
    }
    const [hour = Number.NaN, month = Number.NaN] = times.map(median);
    figures.push(
      { label: `${chart}, an hour`, value: hour, unit: "ms" },
      { label: `${chart}, 30 days`, value: month, unit: "ms" },
      { label: "  30 days / an hour", value: month / hour, unit: "x", atMost: 2 },
    );
  }
  return figures;
}

/** Through the archive's own code, on a clock that runs ahead of each round. */
async function archiveMonth(home: string, nodes: number, end: number): Promise<void> {
  let time = end - MONTH_MS;
  const clock = { ...systemClock, now: () => time };
  const store = await openHeadStore(home, {});
  const archive = await SampleArchive.open({ store, events: new EventLog(store, clock, log), clock, log });
  const random = new Random(3);
  const round = { group: QUERIED.group, names: [QUERIED_NAME], replayed: false, everyMs: 0 };
  const levels = Array.from({ length: nodes }, () => 20 + 60 * random.next());
  while (time < end) {
    for (const [node, level] of levels.entries()) {
      const value = Math.round(100 * (level + 4 * random.next())) / 100;
      archive.add({ ...round, node: nodeName(node), time, values: [value] });
    }
    time += time < end - HOUR_MS ? OLD_ROUND_MS : ROUND_MS;
    // The last day is left in as many pieces as a running head leaves it.
    if (time % (time > end - DAY_MS ? HOUR_MS : DAY_MS) === 0) await archive.compact();
  }
  await archive.close();
  await store.destroy();
}

function periodOf({ ms }: Span, end: number): Record<string, string> {
  return { since: new Date(end - ms).toISOString(), until: new Date(end).toISOString() };
}

async function coldChart(head: Head, parameters: Record<string, string>): Promise<{ ms: number; answer: Chart }> {
  await head.start();
  // The connection is made beforehand, as a dashboard's is.
  await head.ask("/whoami");
  for (const suffix of ["", "-wal"]) evict(sqlitePath(head.home) + suffix);
  const began = performance.now();
  const text = await head.ask("/history/chart", { name: QUERIED_NAME, ...parameters });
  const ms = performance.now() - began;
  await head.process.stop();
  return { ms, answer: JSON.parse(text) };
}

/** From the kernel's cache. */
function evict(path: string): void {
  execFileSync("sync", [path]);
  execFileSync("dd", [`if=${path}`, "iflag=nocache", "count=0", "status=none"]);
  const cached = Number(execFileSync("fincore", ["--bytes", "--noheadings", "--output", "RES", path]));
  if (cached > 0) throw new Error(`${cached} bytes of ${path} stay in memory; set TMPDIR to a folder on a disk`);
}

function assertWhole({ resolution, series, stepMs }: Chart, span: Span, lines: number): void {
  if (resolution !== span.resolution) throw new Error(`the chart of ${span.name} was read from ${resolution}`);
  const whole = series.filter(({ values }) => values.length >= span.ms / stepMs && !values.includes(null));
  if (whole.length !== lines)
    throw new Error(`the chart of ${span.name} has ${whole.length} whole lines, not ${lines}`);
}
