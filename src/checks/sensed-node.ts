// The sensors and what the checks see of them. Both the agent and a single run of the checks are built on it.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { isWithin } from "../contracts/envelope.ts";
import type { VerdictSource } from "../contracts/plugins.ts";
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

export class SensedNode implements Surroundings {
  readonly machine: Machine;
  readonly readings: LatestReadings;
  readonly verdicts: PluginVerdicts;
  commands: CommandPolicy;
  readonly sensors: readonly NodeSensor[];
  private external: readonly VerdictSource[] = [];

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

  sensorsFor(definitions: readonly CheckDefinition[]): NodeSensor[] {
    const groups = new Set(definitions.flatMap(({ logic }) => logic.sensors ?? []));
    return this.sensors.filter((sensor) => groups.has(sensor.name));
  }

  /** Takes new readings for these checks alone. Nothing is published. */
  async sampleFor(definitions: readonly CheckDefinition[]): Promise<void> {
    const context: PluginContext = {
      publish: (type, payload) => {
        if (isWithin(type.name, METRIC.name)) this.readings.record(type.name, payload as Readings);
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

  /** When a sensor fails or finds nothing, its earlier readings must not be judged as new. */
  private withoutLeftovers(sensor: NodeSensor): NodeSensor {
    const fail = (error: unknown): never => {
      this.readings.drop(sensor.name, messageOf(error));
      throw error;
    };
    const sample = (context: PluginContext): void | Promise<void> => {
      try {
        let published = false;
        const pending = sensor.sample?.({
          publish(type, payload) {
            published = true;
            context.publish(type, payload);
          },
        });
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
