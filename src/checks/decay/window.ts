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

interface NodeSums {
  cpuLoad: number | undefined;
  /** For each series, the band of load at its last sample. */
  readonly bands: Map<string, number>;
  readonly sums: Map<string, Sum>;
}

const BAND_PERCENT = 10;
const LEAST_SAMPLES = 3;
const MAX_SERIES_A_NODE = 500;

export class Window {
  private readonly nodes = new Map<string, NodeSums>();

  add(node: string, group: string, { values, instances = {} }: Readings): void {
    const state = this.nodes.get(node) ?? { cpuLoad: undefined, bands: new Map(), sums: new Map() };
    this.nodes.set(node, state);
    if (group === "cpu") state.cpuLoad = values?.busy_percent;
    for (const signal of SIGNALS) {
      if (signal.group !== group) continue;
      const name = `${group}.${signal.value}`;
      if (values) addSample(state, signal, name, values);
      for (const [instance, own] of Object.entries(instances)) addSample(state, signal, `${name}{${instance}}`, own);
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

function addSample(state: NodeSums, signal: Signal, series: string, values: Record<string, number>): void {
  const value = values[signal.value];
  if (value === undefined || Math.max(state.sums.size, state.bands.size) >= MAX_SERIES_A_NODE) return;
  let label = series;
  if (signal.load !== undefined) {
    const load = signal.load === "cpu" ? state.cpuLoad : values.busy_percent;
    if (load === undefined) return;
    const band = Math.min(Math.floor(load / BAND_PERCENT) * BAND_PERCENT, 100 - BAND_PERCENT);
    // Heat lags behind load, so the first sample after a change says little.
    const steady = state.bands.get(series) === band;
    state.bands.set(series, band);
    if (!steady || load < (signal.leastLoad ?? 0)) return;
    label = `${series} at ${band}-${band + BAND_PERCENT}% load`;
  }
  const sum = state.sums.get(label) ?? { trait: signal.trait, total: 0, samples: 0 };
  sum.total += value;
  sum.samples += 1;
  state.sums.set(label, sum);
}
