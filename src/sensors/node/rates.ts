// Turns counters into rates on monotonic time. A counter that went backwards or is not a number gives no rate.

import { type Clock, sleep } from "../../base/clock.ts";
import type { Readings } from "../../contracts/readings.ts";
import { metricSensor, type NodeSensor, type Values } from "./node-sensor.ts";

// The kernel counts in ticks of 10 ms, so over less than this a rate is mostly noise.
const SHORTEST_SPAN_MS = 250;
const WARM_UP_MS = 300;

/** `derive` gets no `before` the first time. A round that follows another at once repeats its readings. */
export function rateSensor<Counters>(
  group: string,
  clock: Clock,
  read: () => Counters | undefined,
  derive: (now: Counters, before: Counters | undefined, seconds: number) => Readings | undefined,
): NodeSensor {
  let last: { at: number; counters: Counters | undefined; readings: Readings | undefined } | undefined;
  const sample = (): Readings | undefined => {
    const at = clock.monotonic();
    if (last !== undefined && at - last.at < SHORTEST_SPAN_MS) return last.readings;
    const counters = read();
    const seconds = (at - (last?.at ?? at)) / 1000;
    const readings = counters === undefined ? undefined : derive(counters, last?.counters, seconds);
    last = { at, counters, readings };
    return readings;
  };
  return {
    ...metricSensor(group, sample),
    async warmUp() {
      sample();
      await sleep(clock, WARM_UP_MS);
    },
  };
}

/** How much a counter grew; NaN, which `put` leaves out, if it wrapped or was reset. */
export function growth(now: number, before: number): number {
  return now >= before ? now - before : Number.NaN;
}

/** Readings for each instance that has counters now and had them before. */
export function perInstance<Counters>(
  now: ReadonlyMap<string, Counters>,
  before: ReadonlyMap<string, Counters> | undefined,
  rates: (now: Counters, before: Counters) => Values,
): Readings | undefined {
  if (before === undefined) return undefined;
  const instances: Record<string, Values> = {};
  now.forEach((counters, name) => {
    const earlier = before.get(name);
    if (earlier !== undefined) instances[name] = rates(counters, earlier);
  });
  return { instances };
}
