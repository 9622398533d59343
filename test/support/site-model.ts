// A site model for tests: the queue `main` has the sub-clusters `thin` and `gpu`, and the queue `gpu` only the second.

import type { SiteModel } from "../../src/contracts/site-model.ts";

const GiB = 2 ** 30;
const thin = { hostlist: "n[1-4]", nodes: 4, usableNodes: 3, freeNodes: 1, slots: 128, usableSlots: 96, freeSlots: 40 };
const gpu = {
  hostlist: "g[1-2]",
  nodes: 2,
  usableNodes: 2,
  freeNodes: 2,
  slots: 128,
  usableSlots: 128,
  freeSlots: 128,
};
const both = {
  hostlist: "g[1-2],n[1-4]",
  nodes: 6,
  usableNodes: 5,
  freeNodes: 3,
  slots: 256,
  usableSlots: 224,
  freeSlots: 168,
};

function subCluster(name: string, capacity: typeof thin, gpus: number) {
  const logicalCpus = capacity.slots / capacity.nodes;
  return {
    ...capacity,
    name,
    totalsOnly: false,
    host: {
      cpuModel: "AMD EPYC 7302",
      cpuVendor: "AMD",
      cpuMhz: 3000,
      bogomips: 6000,
      logicalCpus,
      cores: logicalCpus,
      sockets: 2,
      memoryBytes: 128 * GiB,
      swapBytes: 4 * GiB,
      architecture: "x86_64",
      osName: "Debian",
      osRelease: "12",
      kernel: "6.1.0",
      gpus,
      gpuModel: gpus > 0 ? "NVIDIA A100" : null,
      outboundIp: true,
      inboundIp: false,
    },
    usage: {
      loadOne: 14.25,
      loadFive: 13.5,
      loadFifteen: 12,
      userPercent: 40,
      systemPercent: 4,
      idlePercent: 56,
      memoryBytes: capacity.nodes * 128 * GiB,
      memoryAvailableBytes: capacity.nodes * 64 * GiB,
      diskBytes: 2000 * GiB,
      diskFreeBytes: 1500 * GiB,
      receiveBytesPerSecond: 1e6,
      transmitBytesPerSecond: 2e6,
      idleBogomips: capacity.freeSlots * 6000,
    },
    benchmark: { si00: 3600, sf00: null, hepspec06: 14.4, estimated: false },
    mpi: [{ flavour: "OPENMPI", version: "4.1.4" }],
    tags: ["MPI-START", "OPENMPI", "OPENMPI-4.1.4"],
  };
}

const noLimits = {
  maxWallSeconds: null,
  defaultWallSeconds: null,
  maxCpuSeconds: null,
  maxSlotsPerJob: null,
  maxNodesPerJob: null,
  maxRunningJobs: null,
  maxWaitingJobs: null,
  maxTotalJobs: null,
  priority: null,
};

export function sampleSite(changes: Partial<SiteModel> = {}): SiteModel {
  return structuredClone({
    name: "alpha",
    description: "A site for tests",
    web: "https://alpha.example.org",
    email: "ops@alpha.example.org",
    location: { place: "Kraków, Poland", latitude: 50.06, longitude: 19.94 },
    host: "head.alpha.example.org",
    port: 7420,
    batch: { system: "slurm", version: "22.05.8" },
    time: new Date().toISOString(),
    validSeconds: 120,
    stale: null,
    subClusters: [subCluster("thin", thin, 0), subCluster("gpu", gpu, 4)],
    queues: [
      {
        ...both,
        name: "main",
        status: "production",
        isDefault: true,
        policy: { ...noLimits, maxWallSeconds: 172_800, maxCpuSeconds: 256 * 172_800, maxSlotsPerJob: 256 },
        vos: ["lab", "ops"],
        runningJobs: 3,
        waitingJobs: 0,
        estimatedWaitSeconds: 0,
        worstWaitSeconds: 0,
        parts: [
          { ...thin, subCluster: "thin" },
          { ...gpu, subCluster: "gpu" },
        ],
      },
      {
        ...gpu,
        name: "gpu",
        status: "production",
        isDefault: false,
        policy: noLimits,
        vos: [],
        runningJobs: 0,
        waitingJobs: null,
        estimatedWaitSeconds: null,
        worstWaitSeconds: null,
        parts: [{ ...gpu, subCluster: "gpu" }],
      },
    ],
    links: [],
    ...changes,
  });
}
