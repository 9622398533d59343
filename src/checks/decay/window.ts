// The mean of each signal on each node over one window, kept apart by load.

import type { Readings } from "../../contracts/readings.ts";
import { SIGNALS, type Signal, type Trait } from "./signals.ts";

export interface Mean {
  /** The series and the load, in words. Equal labels are comparable. */
  readonly label: string;
  readonly trait: Trait;
  readonly value: number;
}

interface Sum {
  readonly trait: Trait;
  total: number;
  samples: number;
}

interface Followed {
  /** Of load, at its last sample. */
  band: number | undefined;
  /** Where its samples go while that lasts. */
  sum: Sum | undefined;
}

interface NodeSums {
  cpuLoad: number | undefined;
  /** By instance. */
  readonly series: Map<Signal, Map<string | undefined, Followed>>;
  seriesCount: number;
  readonly sums: Map<string, Sum>;
}

const BAND_PERCENT = 10;
const LEAST_SAMPLES = 3;
const MAX_SERIES_A_NODE = 500;

export class Window {
  private readonly nodes = new Map<string, NodeSums>();

  add(node: string, group: string, { values, instances }: Readings): void {
    const state = this.nodes.get(node) ?? { cpuLoad: undefined, series: new Map(), seriesCount: 0, sums: new Map() };
    this.nodes.set(node, state);
    if (group === "cpu") state.cpuLoad = values?.busy_percent;
    for (const signal of SIGNALS) {
      if (signal.group !== group) continue;
      if (values) addSample(state, signal, undefined, values);
      for (const instance in instances) addSample(state, signal, instance, instances[instance] ?? {});
    }
  }

  /** Gives the means by node, and begins the next window. */
  close(): Map<string, Mean[]> {
    const means = new Map<string, Mean[]>();
    for (const [node, { sums }] of this.nodes) {
      const enough = [...sums].filter(([, { samples }]) => samples >= LEAST_SAMPLES);
      means.set(
        node,
        enough.map(([label, { trait, total, samples }]) => ({ label, trait, value: total / samples })),
      );
    }
    this.nodes.clear();
    return means;
  }
}

function addSample(
  state: NodeSums,
  signal: Signal,
  instance: string | undefined,
  values: Record<string, number>,
): void {
  const value = values[signal.value];
  if (value === undefined || Math.max(state.sums.size, state.seriesCount) >= MAX_SERIES_A_NODE) return;
  const series = followed(state, signal, instance);
  if (signal.load !== undefined) {
    const load = signal.load === "cpu" ? state.cpuLoad : values.busy_percent;
    if (load === undefined) return;
    const band = Math.min(Math.floor(load / BAND_PERCENT) * BAND_PERCENT, 100 - BAND_PERCENT);
    // Heat lags behind load, so the first sample after a change says little.
    const steady = series.band === band;
    series.band = band;
    if (!steady) series.sum = undefined;
    if (!steady || load < (signal.leastLoad ?? 0)) return;
  }
  series.sum ??= sumFor(state, signal, instance, series.band);
  series.sum.total += value;
  series.sum.samples += 1;
}

function followed(state: NodeSums, signal: Signal, instance: string | undefined): Followed {
  const known = state.series.get(signal)?.get(instance);
  if (known) return known;
  const series: Followed = { band: undefined, sum: undefined };
  state.series.set(signal, (state.series.get(signal) ?? new Map()).set(instance, series));
  state.seriesCount += 1;
  return series;
}

function sumFor({ sums }: NodeSums, signal: Signal, instance: string | undefined, band: number | undefined): Sum {
  const series = `${signal.group}.${signal.value}${instance === undefined ? "" : `{${instance}}`}`;
  const label = band === undefined ? series : `${series} at ${band}-${band + BAND_PERCENT}% load`;
  const sum = sums.get(label) ?? { trait: signal.trait, total: 0, samples: 0 };
  sums.set(label, sum);
  return sum;
}
