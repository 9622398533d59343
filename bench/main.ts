// `npm run bench -- [NAME...] [--rounds N]`: prints each figure beside its peer and target. Exits 1 if one is missed.

import { mkdtempSync, rmSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { Argument, InvalidArgumentError, program } from "commander";
import { Closers } from "../src/base/closers.ts";
import { print, table } from "../src/cli/output.ts";
import { agent } from "./agent.ts";
import { archive } from "./archive.ts";
import { check } from "./check.ts";
import { classad } from "./classad.ts";
import { drain } from "./drain.ts";
import { interactive } from "./interactive.ts";
import { inventory } from "./inventory.ts";
import { kernelLog } from "./kernel-log.ts";
import { noise } from "./noise.ts";
import { pluginSdk } from "./plugin-sdk.ts";
import { sharing } from "./sharing.ts";
import { span } from "./span.ts";
import { start } from "./start.ts";
import { submit } from "./submit.ts";
import { type Benchmark, type Figure, isMissed } from "./support/benchmark.ts";
import { sweep } from "./sweep.ts";
import { workflow } from "./workflow.ts";

const BENCHMARKS: readonly Benchmark[] = [
  start,
  pluginSdk,
  check,
  agent,
  drain,
  kernelLog,
  noise,
  inventory,
  archive,
  submit,
  interactive,
  workflow,
  sweep,
  sharing,
  span,
  classad,
];

function parseRounds(typed: string): number {
  if (!/^[1-9]\d*$/.test(typed)) throw new InvalidArgumentError("Expected a whole number from 1.");
  return Number(typed);
}

function rowOf(figure: Figure): string[] {
  const { label, value, unit, spread, remark, atMost, atLeast } = figure;
  if (value === undefined) return [label, "not measured"];
  const bounds = spread === undefined ? "" : ` ± ${Number(spread.toPrecision(2))}`;
  const row = [label, `${value.toPrecision(3)}${bounds} ${unit}`];
  if (remark !== undefined) row.push(remark);
  if (atMost === undefined && atLeast === undefined) return row;
  const target = atMost === undefined ? `at least ${atLeast}` : `at most ${atMost}`;
  return [...row, `target: ${target} ${unit}`, isMissed(figure) ? "MISSED" : "met"];
}

async function run(benchmark: Benchmark, rounds: number): Promise<Figure[]> {
  const closers = new Closers();
  const dir = mkdtempSync(join(tmpdir(), "drover-bench-"));
  closers.add(() => rmSync(dir, { recursive: true, force: true }));
  const interrupt = (): void => void closers.close().finally(() => process.exit(130));
  process.once("SIGINT", interrupt);
  try {
    return await benchmark.measure({ dir, rounds, closers });
  } finally {
    await closers.close();
    process.off("SIGINT", interrupt);
  }
}

program
  .name("npm run bench --")
  .addArgument(new Argument("[name...]", "default: all").choices(BENCHMARKS.map(({ name }) => name)))
  .option("--rounds <n>", "how many runs, rounds or faults are measured", parseRounds)
  .parse();

print(`Node ${process.versions.node}; ${cpus().length} x ${cpus()[0]?.model}; load ${loadavg()[0]}`);
for (const benchmark of BENCHMARKS) {
  if (program.args.length > 0 && !program.args.includes(benchmark.name)) continue;
  const rounds = program.opts<{ rounds?: number }>().rounds ?? benchmark.rounds;
  print("", `${benchmark.name}: ${benchmark.describe(rounds)}`);
  const unmet = benchmark.needs().filter((reason) => reason !== undefined);
  if (unmet.length > 0) {
    print(`  not measured: ${unmet.join("; ")}`);
    continue;
  }
  const figures = await run(benchmark, rounds);
  print(...table(figures.map(rowOf)).map((line) => `  ${line}`));
  if (figures.some(isMissed)) process.exitCode = 1;
}
