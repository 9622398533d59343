// The latest readings of the sensors that `heat` names, and how many nodes they show to be too hot.

import type { HeatSettings } from "./settings.ts";

export interface Temperature {
  readonly node: string;
  readonly series: string;
  readonly celsius: number;
  readonly limit: number;
  /** When it arrived, on the monotonic clock. */
  readonly at: number;
}

export interface Census {
  readonly watched: number;
  readonly needed: number;
  /** For each node that has a fresh, plausible reading: the one that is highest above its limit. */
  readonly measured: readonly Temperature[];
  readonly hot: readonly Temperature[];
  /** They have no reading now, and their last was too hot. */
  readonly lastSeenHot: readonly string[];
}

type Reading = Pick<Temperature, "series" | "celsius" | "at"> & { readonly sensor: string };

const SERIES = /^\w+\.value_celsius\{(.+)\}$/s;
export const HEAT_GROUPS = ["temperature", "bmc"];
// Air that is this far above its limit would long since have tripped the machine's own protection.
const PLAUSIBLE_EXCESS = 40;
const FEWEST_NEEDED = 2;

export class Thermometer {
  /** By node, then by the group that reports them. */
  private readonly readings = new Map<string, Map<string, Reading[]>>();
  private readonly wasHot = new Set<string>();

  /** Takes one live message. It replaces the last of its group, so a sensor that fails stops counting at once. */
  take(node: string, values: Readonly<Record<string, number>>, settings: HeatSettings, at: number): void {
    const allSeries = Object.keys(values);
    const group = HEAT_GROUPS.find((name) => allSeries[0]?.startsWith(`${name}.`));
    if (group === undefined) return;
    const named = allSeries.flatMap((series) => {
      const sensor = SERIES.exec(series)?.[1]?.toLowerCase();
      if (sensor === undefined || !settings.sensors.some(({ name }) => name.toLowerCase() === sensor)) return [];
      return [{ sensor, series, celsius: values[series] ?? Number.NaN, at }];
    });
    this.readings.set(node, (this.readings.get(node) ?? new Map()).set(group, named));
  }

  /** A node without a reading counts against the quorum, unless it is meant to be off. */
  census(nodes: Iterable<string>, isOff: (node: string) => boolean, settings: HeatSettings, now: number): Census {
    const measured: Temperature[] = [];
    const lastSeenHot: string[] = [];
    let watched = 0;
    for (const node of nodes) {
      const sensors = settings.sensors.filter((sensor) => sensor.nodes?.has(node) ?? true);
      const [worst] = sensors.flatMap((sensor) => this.believed(node, sensor, now - settings.fresh)).sort(hottestFirst);
      if (!worst && (sensors.length === 0 || isOff(node))) continue;
      watched++;
      if (worst) {
        measured.push(worst);
        if (isHot(worst)) this.wasHot.add(node);
        else this.wasHot.delete(node);
      } else if (this.wasHot.has(node)) lastSeenHot.push(node);
    }
    measured.sort(hottestFirst);
    const needed = Math.max(Math.ceil((watched * settings.quorum) / 100), FEWEST_NEEDED);
    return { watched, needed, measured, hot: measured.filter(isHot), lastSeenHot };
  }

  private believed(node: string, wanted: HeatSettings["sensors"][number], oldest: number): Temperature[] {
    const { max_celsius: limit, plausible_celsius: highest = limit + PLAUSIBLE_EXCESS } = wanted;
    return [...(this.readings.get(node)?.values() ?? [])]
      .flat()
      .filter(({ sensor, at }) => sensor === wanted.name.toLowerCase() && at >= oldest)
      .filter(({ celsius }) => celsius > 0 && celsius <= highest)
      .map(({ series, celsius, at }) => ({ node, series, celsius, limit, at }));
  }
}

function isHot({ celsius, limit }: Temperature): boolean {
  return celsius > limit;
}

function hottestFirst(a: Temperature, b: Temperature): number {
  return b.celsius - b.limit - (a.celsius - a.limit);
}
