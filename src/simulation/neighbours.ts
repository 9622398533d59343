// The demo's other sites, and the network to them. Their figures lie in files, and no packet is sent.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Random } from "../base/random.ts";
import { readNodeState } from "../batch/slurm/node-state.ts";
import type { BatchNode } from "../contracts/batch.ts";
import type { SiteModel } from "../contracts/site-model.ts";
import { glue1Entries } from "../info/glue/glue1.ts";
import { formatLdif } from "../info/ldif/write.ts";
import { buildSiteModel } from "../info/model/build.ts";
import type { Instruments } from "../network/instruments.ts";
import { CPUS_A_NODE } from "./scheduler.ts";

const NEIGHBOURS = [
  { name: "simulated-north", latitude: 59.3, longitude: 18.1, nodes: 40, idle: 3, rttMs: 28, mibPerSecond: 420 },
  { name: "simulated-west", latitude: 51.5, longitude: -2.6, nodes: 12, idle: 9, rttMs: 17, mibPerSecond: 880 },
  { name: "simulated-south", latitude: 41.9, longitude: 12.5, nodes: 24, idle: 0, rttMs: 36, mibPerSecond: 105 },
];
type Neighbour = (typeof NEIGHBOURS)[number];

const PLACE = "Simulated";
const NOISE = 0.15;

/** Writes their files, and gives the keys of drover.yaml that name them and describe this site. */
export function settleNeighbours(home: string, now: number): object {
  const sites = NEIGHBOURS.map((neighbour) => {
    const ldif = join(home, `${neighbour.name}.ldif`);
    writeFileSync(ldif, formatLdif(glue1Entries(modelOf(neighbour, now))));
    return { name: neighbour.name, ldif };
  });
  const peers = NEIGHBOURS.map(({ name }) => ({ name, host: `${name}.invalid` }));
  return {
    info: {
      location: { place: PLACE, latitude: 50.1, longitude: 8.7 },
      subclusters: [
        { name: "gpu-nodes", where: "gpus > 0" },
        { name: "cpu-nodes", where: "true" },
      ],
    },
    sites,
    network: { peers, every: "10s", bandwidth_every: "30s" },
  };
}

function modelOf({ name, latitude, longitude, nodes: count, idle }: Neighbour, time: number): SiteModel {
  const nodes = Array.from({ length: count }, (_, index): BatchNode => {
    const node = `n${index + 1}`;
    return {
      name: node,
      address: node,
      hostname: node,
      reason: null,
      reasonBy: null,
      partitions: ["main"],
      cpus: CPUS_A_NODE,
      allocatedCpus: index < idle ? 0 : CPUS_A_NODE,
      ...readNodeState(index < idle ? "IDLE" : "ALLOCATED"),
    };
  });
  const partitions = [{ name: "main", state: "up", isDefault: true, nodes: count, maxSeconds: 86_400 }] as const;
  const settings = { location: { place: PLACE, latitude, longitude }, mpi: ["OPENMPI"] };
  return buildSiteModel({ name, time, settings, batch: { system: "simulated", nodes, partitions } });
}

export function simulatedInstruments(random: Random): Instruments {
  const about = (value: number): number => value * (1 + NOISE * (random.next() - 0.5));
  const called = (name: string): Neighbour => {
    const neighbour = NEIGHBOURS.find((candidate) => candidate.name === name);
    if (!neighbour) throw new Error(`${name} is not simulated`);
    return neighbour;
  };
  return {
    async rtt({ name }) {
      const neighbour = called(name);
      // These addresses are set aside for examples.
      return { seconds: about(neighbour.rttMs / 1000), address: `203.0.113.${NEIGHBOURS.indexOf(neighbour) + 1}` };
    },
    bandwidth: async ({ name }) => about(called(name).mibPerSecond * 2 ** 20),
    route: async (address) => ["192.0.2.1", "198.51.100.1", null, address],
  };
}
