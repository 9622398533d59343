// Generator sensors: readings of a given shape, for one node or many.

import { createHash } from "node:crypto";
import type { Clock } from "../../base/clock.ts";
import { Random } from "../../base/random.ts";
import { METRIC, type Readings } from "../../contracts/readings.ts";
import type { Generator, Series } from "./test-file.ts";

interface Running {
  readonly generator: Generator;
  readonly node: string;
  readonly startedAt: number;
  readonly random: Random;
}

export interface Generated {
  readonly type: string;
  readonly node: string;
  readonly payload: Readings;
}

export class Generators {
  private readonly running = new Map<string, Running>();

  constructor(private readonly clock: Clock) {}

  start(generator: Generator, nodes: Iterable<string>): void {
    for (const node of nodes) {
      const key = keyOf(generator, node);
      // Each series has its own noise, which other generators do not disturb.
      const digest = createHash("sha256").update(`${generator.seed ?? 0} ${key}`);
      const random = new Random(digest.digest().readUInt32BE());
      this.running.set(key, { generator, node, startedAt: this.clock.monotonic(), random });
    }
  }

  /** Gives how many it has stopped. */
  stop(series: Series): number {
    const stopped = [...this.running].filter(
      ([key, { node }]) => key === keyOf(series, node) && (series.nodes?.has(node) ?? true),
    );
    for (const [key] of stopped) this.running.delete(key);
    return stopped.length;
  }

  /** As from a real sensor, one message holds all of a node's readings in a group. */
  sample(): Generated[] {
    const messages = new Map<string, Generated>();
    for (const { generator, node, startedAt, random } of this.running.values()) {
      const { metric, instance, noise = 0 } = generator;
      const type = `${METRIC.name}.${metric.group}`;
      const message = messages.get(`${node} ${type}`) ?? { type, node, payload: {} };
      messages.set(`${node} ${type}`, message);
      const reading = {
        [metric.name]: shapeAt(generator, this.clock.monotonic() - startedAt) + noise * normal(random),
      };
      const { payload } = message;
      if (instance === undefined) payload.values = { ...payload.values, ...reading };
      else payload.instances = { ...payload.instances, [instance]: { ...payload.instances?.[instance], ...reading } };
    }
    return [...messages.values()];
  }
}

function keyOf({ metric, instance }: Series, node: string): string {
  return JSON.stringify([node, metric.group, metric.name, instance]);
}

function shapeAt({ constant = 0, ramp, step, sine }: Generator, ms: number): number {
  if (ramp) return ramp.from + (ramp.to - ramp.from) * Math.min(ms / ramp.over, 1);
  if (step) return ms < step.after ? step.from : step.to;
  if (sine) return sine.mean + sine.amplitude * Math.sin((2 * Math.PI * ms) / sine.period);
  return constant;
}

/** By the Box-Muller transform. */
function normal(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random.next())) * Math.cos(2 * Math.PI * random.next());
}
