// One workload into a head on each database and into VictoriaMetrics: what it costs to take, to keep and to ask.

import { join } from "node:path";
import { needsPostgres } from "../../test/support/postgres.ts";
import { type Figure, median, type Run } from "../support/benchmark.ts";
import type { Background } from "../support/processes.ts";
import { costOfQuery, costOfUnreadSeries } from "./contender.ts";
import { sqliteIn, startPostgres } from "./databases.ts";
import { Feeder } from "./feeder.ts";
import { Head } from "./head.ts";
import { Victoria } from "./victoria.ts";
import { ROUND_MS, type Shape, Workload } from "./workload.ts";

const PEER = "VictoriaMetrics";
const CPU_UNIT = "ms/M samples";
const WARM_UP_ROUNDS = 12;
const PACED_ROUNDS = 2;

interface Field {
  readonly workload: Workload;
  readonly heads: readonly Head[];
  readonly victoria: Victoria;
  readonly feeder: Feeder;
}

export async function sideBySide(run: Run, shape: Shape): Promise<Figure[]> {
  const field = await startAll(run, shape);
  const figures = [...(await ingest(field)), ...(await sizes(field))];
  // Started anew, so that the answers come from the database.
  for (const head of field.heads) await head.start();
  figures.push(...(await queries(field, run.rounds)));
  return shape.ragged ? figures : [...figures, ...(await paced(field))];
}

async function startAll({ dir, closers }: Run, shape: Shape): Promise<Field> {
  const heads = [await Head.install(join(dir, "sqlite"), sqliteIn(join(dir, "sqlite")), closers)];
  if (!needsPostgres) heads.push(await Head.install(join(dir, "postgres"), await startPostgres(closers), closers));
  for (const head of heads) await head.start();
  const victoria = await Victoria.start(join(dir, "victoria"), closers);
  const workload = new Workload(shape);
  const feeder = new Feeder(workload, heads, victoria);
  await feeder.learnSettings();
  return { workload, heads, victoria, feeder };
}

/** Stops the heads, which makes them write what is still open. */
async function ingest({ workload, heads, victoria, feeder }: Field): Promise<Figure[]> {
  const peerMs = meter(victoria.server);
  const meters = heads.map((head) => ({
    head,
    atStartMs: head.process.cpuMs(),
    busMs: meter(head.bus.server),
    databaseMs: head.database.server && meter(head.database.server),
  }));
  await feeder.burst(workload.shape.rounds);
  await victoria.flush(workload.samples);
  const millions = workload.samples / 1e6;
  const peer = peerMs() / millions;
  const figures: Figure[] = [{ label: `ingest CPU: ${PEER}`, value: peer, unit: CPU_UNIT }];
  for (const { head, atStartMs, busMs, databaseMs } of meters) {
    const { name } = head.database;
    const peakMb = head.process.peakRssMb();
    const own = ((await head.process.stop()) - atStartMs) / millions;
    figures.push(...beside(`ingest CPU: head on ${name}`, own, peer, CPU_UNIT, 1));
    figures.push({ label: "  its nats-server", value: busMs() / millions, unit: CPU_UNIT });
    if (databaseMs) figures.push({ label: `  ${name}`, value: databaseMs() / millions, unit: CPU_UNIT });
    figures.push({ label: "  the head's peak RSS", value: peakMb, unit: "MB" });
  }
  return figures;
}

async function sizes({ workload, heads, victoria }: Field): Promise<Figure[]> {
  const unit = "B/sample";
  const peer = (await victoria.bytesWhenMerged()) / workload.samples;
  const figures: Figure[] = [{ label: `size: ${PEER}`, value: peer, unit }];
  for (const { database } of heads) {
    const asLeft = (await database.bytes()) / workload.samples;
    await database.vacuum();
    figures.push(...beside(`size: ${database.name}`, (await database.bytes()) / workload.samples, peer, unit, 1));
    figures.push({ label: "  before a vacuum", value: asLeft, unit });
  }
  return figures;
}

async function queries({ workload, heads, victoria }: Field, turns: number): Promise<Figure[]> {
  const contenders = [victoria, ...heads];
  const figuresOf = (kind: string, [peer = Number.NaN, ...own]: readonly number[]): Figure[] => [
    { label: `CPU for ${kind}: ${PEER}`, value: peer, unit: "ms" },
    ...heads.flatMap(({ database }, index) => {
      const label = `CPU for ${kind}: head ${database.server ? "and" : "on"} ${database.name}`;
      return beside(label, own[index] ?? Number.NaN, peer, "ms", 1.5);
    }),
  ];
  const figures: Figure[] = [];
  for (const kind of ["one series", "all nodes by minute"] as const) {
    figures.push(...figuresOf(kind, (await costOfQuery(kind, contenders, workload, turns)).map(median)));
  }
  const unread: number[] = [];
  for (const contender of contenders) unread.push(await costOfUnreadSeries(contender, workload));
  return [...figures, ...figuresOf("an unread series", unread)];
}

async function paced({ heads, victoria, feeder }: Field): Promise<Figure[]> {
  await feeder.burst(WARM_UP_ROUNDS);
  const measured = [
    { name: PEER, ms: meter(victoria.server) },
    ...heads.flatMap(({ process, bus, database }) => [
      { name: `head on ${database.name}`, ms: meter(process) },
      { name: "its nats-server", ms: meter(bus.server) },
      ...(database.server ? [{ name: database.name, ms: meter(database.server) }] : []),
    ]),
  ];
  await feeder.paced(PACED_ROUNDS);
  const unit = "% of a core";
  return measured.map(({ name, ms }) => ({
    label: `in real time: ${name}`,
    value: (100 * ms()) / (PACED_ROUNDS * ROUND_MS),
    unit,
  }));
}

/** Gives its CPU milliseconds since now. */
function meter(program: Background): () => number {
  const before = program.cpuMs();
  return () => program.cpuMs() - before;
}

function beside(label: string, value: number, peer: number, unit: string, atMost: number): Figure[] {
  return [
    { label, value, unit },
    { label: `  / ${PEER}`, value: value / peer, unit: "x", atMost },
  ];
}
