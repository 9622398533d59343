// The site model where no head runs: from the batch system, and from this machine or Ganglia.

import { systemClock } from "../base/clock.ts";
import { localNodeName } from "../base/home.ts";
import { openBatchSystem } from "../batch/open.ts";
import { isWithin } from "../contracts/envelope.ts";
import type { ObservedNode } from "../contracts/observed.ts";
import { FACT, type Facts, type Readings } from "../contracts/readings.ts";
import type { SiteModel } from "../contracts/site-model.ts";
import { agentNode, SUMMARISED_GROUPS } from "../info/model/agent-node.ts";
import { LOCAL, localBatchState, readBatchState } from "../info/model/batch-state.ts";
import { buildSiteModel } from "../info/model/build.ts";
import { LocalVerdicts } from "../info/verdicts/local-verdicts.ts";
import type { PluginContext } from "../plugins/plugin.ts";
import { nodeSensors } from "../sensors/node/index.ts";
import { readInventory } from "../sensors/node/inventory/read.ts";
import { Machine } from "../sensors/node/machine.ts";
import { readGanglia } from "../sensors/site/sources/ganglia.ts";
import { type Config, loadConfig } from "./config.ts";
import { findHeadDetails } from "./head-details.ts";
import { siteIdentity } from "./site-identity.ts";

const SENSORS = [...SUMMARISED_GROUPS, "system-facts", "cpu-facts", "mounts-facts"];

export async function readSite(home: string, configFile: string | undefined, ganglia?: string): Promise<SiteModel> {
  const config = loadConfig(home, configFile);
  const site = { ...siteIdentity(config, findHeadDetails(home)), time: systemClock.now() };
  const probes = new LocalVerdicts(home, systemClock).of(site.name);
  const system = await openBatchSystem({ kind: config.batch });
  const reading = system.name === LOCAL ? undefined : readBatchState(system);
  if (ganglia !== undefined) {
    const own = config.ganglia?.find(({ source }) => source === ganglia);
    const [batch, observed] = await Promise.all([reading, readGanglia(ganglia, own?.metrics, own?.hosts)]);
    return { ...buildSiteModel({ ...site, batch, ...observed }), probes };
  }
  const [listed, here] = await Promise.all([reading, thisMachine(config)]);
  const batch = listed ?? localBatchState(here.name, await system.jobs());
  const isNode = batch.nodes.some(({ name }) => name === here.name);
  return { ...buildSiteModel({ ...site, batch, nodes: isNode ? [here] : [], assumedMpi: here.hardware.mpi }), probes };
}

async function thisMachine(config: Config): Promise<ObservedNode> {
  const wishes = { packages: [], mpi: config.inventory?.mpi ?? [] };
  // First, so that the reading of the inventory is not in the rates.
  const sampled = await sampleOnce();
  const { reading } = await readInventory("/", wishes);
  return agentNode({ name: localNodeName(), silent: false, ...sampled, inventory: reading.values });
}

async function sampleOnce(): Promise<{ readings: Record<string, number>; facts: Facts }> {
  const readings: Record<string, number> = {};
  const facts: Facts = {};
  const context: PluginContext = {
    publish({ name: type }, payload) {
      const group = type.slice(type.indexOf(".") + 1);
      if (isWithin(type, FACT.name)) {
        for (const [key, value] of Object.entries(payload as Facts)) facts[`${group}.${key}`] = value;
        return;
      }
      const { values = {}, instances = {} } = payload as Readings;
      for (const [key, value] of Object.entries(values)) readings[`${group}.${key}`] = value;
      for (const [instance, own] of Object.entries(instances)) {
        for (const [key, value] of Object.entries(own)) readings[`${group}.${key}{${instance}}`] = value;
      }
    },
  };
  const machine = new Machine("/", systemClock);
  const sensors = nodeSensors(machine).filter(({ name }) => SENSORS.includes(name));
  await Promise.allSettled(sensors.map(async (sensor) => sensor.warmUp?.()));
  await Promise.allSettled(sensors.map(async (sensor) => sensor.sample?.(context)));
  machine.close();
  return { readings, facts };
}
