// Applies the mapping to one answer of an exporter, and turns its counters into rates.

import { oneLine } from "../../../base/text.ts";
import { growth } from "../../node/rates.ts";
import { type ExposedSeries, parseExposition } from "./exposition.ts";
import { evaluate, HARDWARE, hardwareOf, type Join, type Mapping, type MappingRow, rounded } from "./mapping.ts";
import { parseSelector, type Selector } from "./selector.ts";
import type { Sample, SourceHost } from "./source-report.ts";

export interface Counters {
  /** On the head's monotonic clock, and on the exporter's own if it tells that. */
  readonly at: number;
  readonly ownSeconds: number;
  readonly values: ReadonlyMap<string, number>;
}

export interface Scraped extends Pick<SourceHost, "samples" | "hardware"> {
  readonly counters: Counters;
}

type Metrics = ReadonlyMap<string, readonly ExposedSeries[]>;

const CLOCK = "node_time_seconds";
const MAX_INSTANCES = 256;
const MAX_INSTANCE_NAME = 256;

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const JOIN: Readonly<Record<Join, (values: readonly number[]) => number>> = {
  sum,
  mean: (values) => sum(values) / values.length,
  min: (values) => values.reduce((a, b) => Math.min(a, b)),
  max: (values) => values.reduce((a, b) => Math.max(a, b)),
  count: (values) => values.length,
};

export class ExporterValues {
  private readonly selectors: ReadonlyMap<string, Selector>;
  private readonly wanted: ReadonlySet<string>;

  constructor(private readonly mapping: Mapping) {
    this.selectors = new Map(mapping.flatMap(({ from }) => from.inputs.map((name) => [name, parseSelector(name)])));
    this.wanted = new Set([...this.selectors.values()].map(({ metric }) => metric)).add(CLOCK);
  }

  /** A counter that is new or has been reset leaves a gap. Throws for text that is not whole and sound. */
  read(text: string, now: { readonly time: number; readonly at: number }, before: Counters | undefined): Scraped {
    const metrics = parseExposition(text, this.wanted);
    const ownSeconds = metrics.get(CLOCK)?.[0]?.value ?? Number.NaN;
    // The exporter's clock knows nothing of the time that its answer has waited for a busy head.
    const seconds = before ? growth(ownSeconds, before.ownSeconds) || (now.at - before.at) / 1000 : Number.NaN;
    const numberOf = ({ id, value, isCounter }: ExposedSeries): number =>
      isCounter ? growth(value, before?.values.get(id) ?? Number.NaN) / seconds : value;

    const samples = new Map<string, Sample>();
    const hardware = new Map<string, number | string>();
    for (const row of this.mapping) {
      for (const [instance, inputs] of this.instancesOf(row, metrics)) {
        const values = [...inputs].map(([name, series]) => [
          name,
          row.label === undefined ? JOIN[row.join ?? "sum"](series.map(numberOf)) : series[0]?.labels.get(row.label),
        ]);
        const value = evaluate(row.from, Object.fromEntries(values));
        const name = row.by === undefined ? row.name : `${row.name}{${instance}}`;
        if (value !== undefined && HARDWARE.has(name)) hardware.set(name, value);
        else if (typeof value === "number") samples.set(name, { value: rounded(name, value), time: now.time });
      }
    }
    const counted = [...metrics.values()].flat().filter(({ isCounter }) => isCounter);
    const counters = { at: now.at, ownSeconds, values: new Map(counted.map(({ id, value }) => [id, value])) };
    return { samples, hardware: hardwareOf(hardware), counters };
  }

  /** For each instance, the series that each input selects. */
  private instancesOf({ from, by }: MappingRow, metrics: Metrics): Map<string, Map<string, ExposedSeries[]>> {
    const instances = new Map<string, Map<string, ExposedSeries[]>>();
    for (const input of from.inputs) {
      const selector = this.selectors.get(input);
      for (const series of metrics.get(selector?.metric ?? "") ?? []) {
        const label = by === undefined ? "" : series.labels.get(by);
        if (label === undefined || !selector?.selects(series.labels)) continue;
        const instance = oneLine(label, MAX_INSTANCE_NAME);
        if (!instances.has(instance) && instances.size >= MAX_INSTANCES) continue;
        const inputs = instances.get(instance) ?? new Map<string, ExposedSeries[]>();
        const selected = inputs.get(input) ?? [];
        selected.push(series);
        instances.set(instance, inputs.set(input, selected));
      }
    }
    return instances;
  }
}
