// The sensors and what the checks see of them. Both the agent and a single run of the checks are built on it.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { isWithin } from "../contracts/envelope.ts";
import type { Tuning, VerdictSource } from "../contracts/plugins.ts";
import { METRIC, type Readings } from "../contracts/readings.ts";
import type { PluginContext } from "../plugins/plugin.ts";
import { nodeSensors } from "../sensors/node/index.ts";
import { Machine } from "../sensors/node/machine.ts";
import type { NodeSensor } from "../sensors/node/node-sensor.ts";
import type { Surroundings } from "./check-kind.ts";
import type { CommandPolicy } from "./command-policy.ts";
import type { CheckDefinition } from "./definitions.ts";
import { LatestReadings } from "./latest-readings.ts";
import { PluginVerdicts } from "./plugin-verdicts.ts";

export interface CheckOptions {
  /** "/", or a folder that holds proc/ and sys/. */
  readonly root: string;
  readonly clock: Clock;
  readonly commands: CommandPolicy;
  /** A private folder that outlasts the process. */
  readonly stateDir?: string;
}

/** For each group that a check reads: when its readings were taken, if it has any. */
export type ReadingMarks = ReadonlyMap<string, number>;

export class SensedNode implements Surroundings {
  readonly machine: Machine;
  readonly readings: LatestReadings;
  readonly verdicts: PluginVerdicts;
  commands: CommandPolicy;
  readonly sensors: readonly NodeSensor[];
  private external: readonly VerdictSource[] = [];
  private off = new Set<string>();
  /** The sensors that have been given a pace. */
  private paced = new Set<string>();

  constructor({ root, clock, commands, stateDir }: CheckOptions) {
    this.machine = new Machine(root, clock, stateDir);
    this.readings = new LatestReadings(clock);
    this.verdicts = new PluginVerdicts(clock);
    this.commands = commands;
    this.sensors = nodeSensors(this.machine).map((sensor) => this.withoutLeftovers(sensor));
  }

  watchFor(definitions: readonly CheckDefinition[]): void {
    this.machine.processes.watch(definitions.flatMap(({ logic }) => logic.processes ?? []));
  }

  /** The external plugins as they are now. Nothing that one has said outlasts its fault or its removal. */
  setPluginSources(sources: readonly VerdictSource[]): void {
    const gone = this.external.filter(({ name }) => !sources.some((source) => source.name === name));
    for (const source of [...gone, ...sources.filter(({ fault }) => fault !== undefined)]) {
      const cause = `the plugin ${source.name} ${gone.includes(source) ? "is removed" : source.fault}`;
      for (const group of this.readings.names()) {
        if (producesGroup(source, group)) this.readings.drop(group, cause);
      }
    }
    this.external = sources;
    this.verdicts.setSources(sources);
  }

  setTuning(tuning: Readonly<Record<string, Tuning>>): void {
    const names = this.sensors.map(({ name }) => name);
    this.off = new Set(names.filter((name) => tuning[name]?.enabled === false));
    this.paced = new Set(names.filter((name) => tuning[name]?.everyMs !== undefined));
    for (const name of this.off) this.readings.drop(name, `the sensor ${name} is switched off`);
  }

  /** Checks share what the sensor `filesystem` has read in this round. Where it may not have, they must ask afresh. */
  beginRound(): void {
    if (this.off.has("filesystem") || this.paced.has("filesystem")) this.machine.forgetFileSystems();
  }

  /** Undefined where no sensor can have been given a pace. */
  marksOf({ logic: { sensors } }: CheckDefinition): ReadingMarks | undefined {
    if (sensors === undefined || this.paced.size + this.external.length === 0) return undefined;
    const marks = new Map<string, number>();
    for (const group of this.readings.names()) {
      const at = sensors.some((sensor) => isWithin(group, sensor)) ? this.readings.takenAt(group) : undefined;
      if (at !== undefined) marks.set(group, at);
    }
    return marks;
  }

  /** Whether a run would count a slow sensor's reading a second time. A reading that has come or gone is news. */
  wouldRecount(definition: CheckDefinition, counted: ReadingMarks | undefined): boolean {
    const marks = counted && this.marksOf(definition);
    if (!counted || marks?.size !== counted.size) return false;
    return [...marks].some(([group, at]) => at === counted.get(group) && this.isPaced(group));
  }

  sensorsFor(definitions: readonly CheckDefinition[]): NodeSensor[] {
    const groups = new Set(definitions.flatMap(({ logic }) => logic.sensors ?? []));
    return this.sensors.filter((sensor) => groups.has(sensor.name) && !this.off.has(sensor.name));
  }

  /** Takes new readings for these checks alone. Nothing is published. */
  async sampleFor(definitions: readonly CheckDefinition[]): Promise<void> {
    const context: PluginContext = {
      publish: (type, payload) => {
        if (!isWithin(type.name, METRIC.name)) return;
        const everyMs = this.readings.get(type.name.slice(METRIC.name.length + 1))?.everyMs;
        this.readings.record(type.name, { ...(payload as Readings), everyMs });
      },
    };
    this.machine.forgetFileSystems();
    // A check whose sensor fails says so itself.
    const groups = definitions.flatMap(({ logic }) => logic.sensors ?? []);
    const feeding = this.external.filter((source) => groups.some((group) => producesGroup(source, group)));
    await Promise.allSettled([
      ...this.sensorsFor(definitions).map(async (sensor) => sensor.sample?.(context)),
      ...feeding.map((source) => source.refresh()),
      ...definitions.flatMap(({ logic }) => logic.pluginCheck ?? []).map((id) => this.verdicts.refresh(id)),
    ]);
  }

  private isPaced(group: string): boolean {
    if (this.paced.has(group)) return true;
    return this.external.some((source) => source.validMs !== undefined && producesGroup(source, group));
  }

  /** When a sensor fails or finds nothing, its earlier readings must not be judged as new. */
  private withoutLeftovers(sensor: NodeSensor): NodeSensor {
    const fail = (error: unknown): never => {
      this.readings.drop(sensor.name, messageOf(error));
      throw error;
    };
    const sample = (context: PluginContext, maxAgeMs?: number): void | Promise<void> => {
      try {
        let published = false;
        const pending = sensor.sample?.(
          {
            publish(type, payload) {
              published = true;
              context.publish(type, payload);
            },
          },
          maxAgeMs,
        );
        if (pending) return pending.catch(fail);
        if (!published && this.readings.get(sensor.name) !== undefined) this.readings.drop(sensor.name);
      } catch (error) {
        fail(error);
      }
    };
    return { ...sensor, sample };
  }
}

function producesGroup({ produces }: VerdictSource, group: string): boolean {
  const type = `${METRIC.name}.${group}`;
  return produces.some((declared) => isWithin(type, declared) || isWithin(declared, type));
}
