// What a node sensor is, and its two usual shapes: one group of numbers, or one group of facts.

import type { Clock } from "../../base/clock.ts";
import { subtype } from "../../contracts/envelope.ts";
import { FACT, type Facts, METRIC, type Readings } from "../../contracts/readings.ts";
import type { Sensor } from "../../plugins/plugin.ts";
import type { Machine } from "./machine.ts";

export type Values = Record<string, number>;

/** One that publishes readings is named after their group. */
export interface NodeSensor extends Sensor {
  /** Does what must precede a complete first sample, such as the earlier reading of a rate. For a single run. */
  warmUp?(): Promise<void>;
}

export type MakeSensor = (machine: Machine) => NodeSensor;

/** `read` gives undefined where the thing is not present. */
export function metricSensor(group: string, read: () => Readings | undefined): NodeSensor {
  const type = subtype(METRIC, group);
  return {
    kind: "sensor",
    name: group,
    produces: [type],
    sample(context) {
      const readings = read();
      if (readings !== undefined) context.publish(type, readings);
    },
  };
}

const REPEAT_FACTS_MS = 60_000;

/** Publishes when `read` gives another object than before, and now and then for a head that has restarted. */
export function factSensor(group: string, clock: Clock, read: () => Facts | undefined): NodeSensor {
  const type = subtype(FACT, group);
  let sent: Facts | undefined;
  let sentAt = 0;
  return {
    kind: "sensor",
    name: `${group}-facts`,
    produces: [type],
    sample(context) {
      const facts = read();
      const now = clock.monotonic();
      if (facts === undefined || (facts === sent && now - sentAt < REPEAT_FACTS_MS)) return;
      context.publish(type, facts);
      sent = facts;
      sentAt = now;
    },
  };
}

/** Sets a value, to two decimals, unless it is not a finite number. */
export function put(values: Values, name: string, value: number): void {
  if (Number.isFinite(value)) values[name] = Math.round(value * 100) / 100;
}
