// Applies the mapping to the metrics of one host, or to the sums of a cluster.

import type { NodeHardware, ObservedTotals } from "../../../contracts/observed.ts";
import { evaluate, HARDWARE, hardwareOf, type Mapping, type MappingRow, rounded } from "./mapping.ts";
import type { Sample } from "./source-report.ts";

export interface Metric {
  readonly value: number | string;
  readonly time: number;
  readonly stale: boolean;
}

export interface Sum {
  readonly sum: number;
  readonly count: number;
}

/** `metrics` are by their names in lower case. A series is as new as the newest metric that it is made of. */
export function mapHost(
  mapping: Mapping,
  metrics: ReadonlyMap<string, Metric>,
): { samples: Map<string, Sample>; hardware: NodeHardware } {
  const samples = new Map<string, Sample>();
  const hardware = new Map<string, number | string>();
  for (const row of mapping) {
    const { found, value } = apply(row, metrics, (metric) => metric.value);
    if (value === undefined) continue;
    if (HARDWARE.has(row.name)) hardware.set(row.name, value);
    else if (typeof value === "number" && found.length > 0 && !found.some(({ stale }) => stale)) {
      samples.set(row.name, { value: rounded(row.name, value), time: Math.max(...found.map(({ time }) => time)) });
    }
  }
  return { samples, hardware: hardwareOf(hardware) };
}

/** A row is applied to the mean host, since its metrics may be sums over different numbers of hosts. */
export function mapSums(
  mapping: Mapping,
  sums: ReadonlyMap<string, Sum>,
): Pick<ObservedTotals, "readings" | "meanCpuMhz"> {
  const readings: Record<string, Sum> = {};
  let meanCpuMhz: number | undefined;
  for (const row of mapping) {
    const { found, value } = apply(row, sums, ({ sum, count }) => sum / count);
    if (typeof value !== "number" || found.length === 0) continue;
    const count = Math.min(...found.map((input) => input.count));
    if (row.name === "hardware.cpu_mhz") meanCpuMhz = value;
    if (HARDWARE.has(row.name)) continue;
    readings[row.name] = { sum: rounded(row.name, Number((value * count).toPrecision(15))), count };
  }
  return { readings, meanCpuMhz };
}

function apply<Input>(
  { from }: MappingRow,
  available: ReadonlyMap<string, Input>,
  read: (input: Input) => number | string,
): { found: Input[]; value: number | string | undefined } {
  const found: Input[] = [];
  const values: Record<string, number | string> = {};
  for (const name of from.inputs) {
    const input = available.get(name.toLowerCase());
    if (input === undefined) continue;
    found.push(input);
    values[name] = read(input);
  }
  const hasNothing = found.length === 0 && from.inputs.length > 0;
  return { found, value: hasNothing ? undefined : evaluate(from, values) };
}
