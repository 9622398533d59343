import { describe, expect, test } from "vitest";
import { batchJob, batchNode, GIB, partition } from "../../../test/support/batch-state.ts";
import { runOn } from "../../../test/support/pbs.ts";
import { pbsSite } from "../../../test/support/pbs-stand-in.ts";
import { PbsBatch } from "../../batch/pbs/pbs-batch.ts";
import { parseNodes } from "../../batch/slurm/nodes.ts";
import { parsePartitions } from "../../batch/slurm/partitions.ts";
import { siteModel } from "../../contracts/site-model.ts";
import { INFO_KEYS } from "../settings.ts";
import { readBatchState } from "./batch-state.ts";
import { buildSiteModel } from "./build.ts";

const NOW = 1_900_000_000_000;
const NODES = [batchNode("n1"), batchNode("n2"), batchNode("wide", { cpus: 32 })];

function queuesOf(changes: object, { info = {}, jobs = [], nodes = NODES } = {}) {
  const batch = { system: "slurm", nodes, partitions: [partition(changes)], jobs };
  return buildSiteModel({ name: "alpha", time: NOW, batch, settings: INFO_KEYS.info.parse(info) }).queues;
}

test("a site of which nothing is known has a model", () => {
  expect(siteModel.parse(buildSiteModel({ name: "alpha", time: 0 }))).toMatchObject({ subClusters: [], host: "alpha" });
});

describe("from the batch system alone", () => {
  test("Slurm", () => {
    const nodes = parseNodes(
      [
        "NodeName=g1 Arch=x86_64 CoresPerSocket=16 ",
        "   CPUAlloc=4 CPUEfctv=62 CPUTot=64 CPULoad=3.50",
        "   ActiveFeatures=milan,ib",
        "   Gres=gpu:a100:4(S:0-1)",
        "   OS=Linux 5.14.0-362.el9.x86_64 #1 SMP",
        "   RealMemory=256000 AllocMem=0 FreeMem=1024 Sockets=2 Boards=1",
        "   State=MIXED ThreadsPerCore=2",
        "   Partitions=gpu \n",
        "NodeName=g2 CoresPerSocket=16 ",
        "   CPUAlloc=0 CPUEfctv=62 CPUTot=64 CPULoad=N/A",
        "   ActiveFeatures=(null)",
        "   Gres=gpu:a100:4",
        "   RealMemory=256000 AllocMem=0 FreeMem=N/A Sockets=2 Boards=1",
        "   State=DOWN+NOT_RESPONDING ThreadsPerCore=2",
        "   Partitions=gpu \n\n",
      ].join("\n"),
    );
    const partitions = parsePartitions(
      "PartitionName=gpu AllowGroups=ALL AllowAccounts=ALLIANCE,cms Default=NO DefaultTime=01:00:00 MaxNodes=UNLIMITED " +
        "MaxTime=2-00:00:00 MaxCPUsPerNode=UNLIMITED PriorityTier=5 State=UP TotalNodes=2\n",
    );
    expect(nodes.map(({ machine }) => machine?.features)).toEqual([["milan", "ib"], undefined]);
    expect(buildSiteModel({ name: "far", time: NOW, batch: { system: "slurm", nodes, partitions } })).toMatchObject({
      subClusters: [
        {
          ...{ name: "x86_64-64c-256g-4xa100", hostlist: "g[1-2]", slots: 124, usableSlots: 62, freeSlots: 58 },
          host: { sockets: 2, cores: 32, gpus: 4, gpuModel: "a100", osName: "Linux", memoryBytes: 250 * GIB },
          usage: { loadOne: 3.5, memoryAvailableBytes: GIB, userPercent: null },
          benchmark: { si00: null, estimated: false },
        },
      ],
      queues: [
        {
          policy: { maxWallSeconds: 172_800, defaultWallSeconds: 3600, maxCpuSeconds: 124 * 172_800, priority: 5 },
          vos: ["ALLIANCE", "cms"],
          runningJobs: null,
        },
      ],
    });
  });

  test.each([
    [
      "openpbs",
      { "resources_available.ncpus": "8", "resources_available.mem": "16gb", "resources_available.ngpus": "2" },
      { max_run: "[u:PBS_GENERIC=5],[o:PBS_ALL=50]", max_queued: "[o:PBS_ALL=90]", "resources_max.ncpus": "6" },
      { name: "8c-16g-2xgpu" },
    ],
    [
      "torque",
      { np: "8", gpus: "2", status: "loadave=1.04,physmem=16438604kb,uname=Linux n1 5.14.0 #1 SMP x86_64,opsys=linux" },
      { max_running: "50", max_queuable: "90", "resources_max.procct": "6" },
      { name: "x86_64-8c-16g-2xgpu", usage: { loadOne: 1.04 }, host: { kernel: "5.14.0" } },
    ],
  ] as const)("%s", async (flavour, node, limits, subCluster) => {
    const site = pbsSite(flavour, { nodes: { n1: { state: "free", ...node } } });
    const access = { acl_group_enable: "True", acl_groups: "+atlas,-guests,cms" };
    Object.assign(site.queues.workq, limits, access, { "resources_max.cput": "100:00:00", Priority: "7" });
    Object.assign(site.server, { pbs_version: "6.1", "resources_max.walltime": "48:00:00" });
    const batch = await readBatchState(new PbsBatch({ run: runOn(site) }));
    const policy = { maxWallSeconds: 172_800, maxCpuSeconds: 360_000, maxSlotsPerJob: 6, priority: 7 };
    expect(buildSiteModel({ name: "far", time: NOW, batch })).toMatchObject({
      batch: { system: "pbs", version: "6.1" },
      subClusters: [subCluster],
      queues: [{ vos: ["atlas", "cms"], policy: { ...policy, maxRunningJobs: 50, maxTotalJobs: 90 } }],
    });
  });
});

test.each([
  [{}, { maxWallSeconds: null, maxCpuSeconds: null, maxSlotsPerJob: 48 }],
  [{ maxSeconds: 60 }, { defaultWallSeconds: 60, maxCpuSeconds: 48 * 60 }],
  [
    { maxSeconds: 60, maxNodesPerJob: 2 },
    { maxSlotsPerJob: 40, maxCpuSeconds: 40 * 60 },
  ],
  [{ maxCpusPerNode: 10 }, { maxSlotsPerJob: 26 }],
])("the effective limits of %j", (limits, policy) => {
  expect(queuesOf(limits)).toMatchObject([{ policy }]);
});

test("the configuration overrides the batch system, by name in any case or by pattern", () => {
  const queues = { "*": { max_wall_time: "1h", max_total_jobs: 5 }, main: { max_wall_time: "2h", status: "draining" } };
  expect(queuesOf({ maxSeconds: 60 }, { info: { queues } })).toMatchObject([
    { status: "draining", policy: { maxWallSeconds: 7200, maxCpuSeconds: 48 * 7200, maxTotalJobs: 5 } },
  ]);
  expect(queuesOf({ name: "Main" }, { info: { queues: { main: { publish: false } } } })).toEqual([]);
  expect(queuesOf({ hidden: true })).toEqual([]);
  expect(queuesOf({ hidden: true }, { info: { queues: { main: { publish: true } } } })).toHaveLength(1);
});

test.each([
  [{ state: "down" }, [], { status: "queueing", vos: [], estimatedWaitSeconds: null }],
  [{ state: "drain" }, ["ops"], { status: "draining", vos: ["ops"] }],
  [{ state: "inactive" }, [], { status: "closed" }],
  [{ allowedAccounts: ["atlas", "staff"] }, ["/atlas/Role=pilot", "cms"], { vos: ["/atlas/Role=pilot"] }],
  [{ allowedGroups: ["staff"] }, ["cms"], { status: "production", vos: ["staff"] }],
  [{ deniedAccounts: ["cms"] }, ["atlas", "cms"], { vos: ["atlas"] }],
  [{ deniedAccounts: ["cms"] }, ["cms"], { status: "closed" }],
])("state and access of %j at a site for %j", (changes, vos, expected) => {
  expect(queuesOf(changes, { info: { vos } })).toMatchObject([expected]);
});

describe("jobs", () => {
  test.each([
    ["7", 1],
    ["7_3", 1],
    ["7_[1-10%2]", 10],
    ["7_[1-9:2,20,30-31]", 8],
    ["7_[1,5,100-1...]", 3],
  ])("%s is %i waiting", (id, waitingJobs) => {
    const jobs = [batchJob(id, { partition: "short,main" }), batchJob("8", { partition: "mainly" })];
    expect(queuesOf({}, { jobs })).toMatchObject([{ waitingJobs, runningJobs: 0 }]);
  });

  test("the wait is nothing while there is room, and grows with the backlog", () => {
    const nodes = [batchNode("n1", { allocatedCpus: 8 })];
    const running = batchJob("1", { state: "running", cpus: 8, startedAt: NOW - 600_000 });
    expect(queuesOf({})).toMatchObject([{ estimatedWaitSeconds: 0, worstWaitSeconds: 0 }]);
    expect(queuesOf({ maxSeconds: 3600 }, { nodes, jobs: [running] })).toMatchObject([
      { runningJobs: 1, estimatedWaitSeconds: 150, worstWaitSeconds: 3600 },
    ]);
    const jobs = [running, batchJob("2_[1-5]", { cpus: 3 })];
    expect(queuesOf({}, { nodes, jobs })).toMatchObject([{ estimatedWaitSeconds: 2400, worstWaitSeconds: null }]);
  });
});
