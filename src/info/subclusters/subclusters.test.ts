import { describe, expect, test } from "vitest";
import { batchNode, GIB, observedNode, partition } from "../../../test/support/batch-state.ts";
import { agentNode } from "../model/agent-node.ts";
import { buildSiteModel } from "../model/build.ts";
import type { SiteInputs } from "../model/inputs.ts";
import { INFO_KEYS } from "../settings.ts";

const subClusters = (inputs: Partial<SiteInputs>, info?: object) =>
  buildSiteModel({ name: "alpha", time: 0, settings: INFO_KEYS.info.parse(info), ...inputs }).subClusters;
const listed = (inputs: Partial<SiteInputs>, info?: object) =>
  Object.fromEntries(subClusters(inputs, info).map(({ name, hostlist }) => [name, hostlist]));
const slurm = (...nodes) => ({ system: "slurm", nodes, partitions: [partition()] });

describe("automatic groups", () => {
  test("small differences of memory, speed and minor release split nothing; real ones do", () => {
    const nodes = [
      observedNode("n1"),
      observedNode("n2", { cpuMhz: 2445, osRelease: "9.4" }, { "memory.total_bytes": 61.8 * GIB }),
      observedNode("big1", {}, { "memory.total_bytes": 251 * GIB }),
      observedNode("fast1", { cpuMhz: 3000 }),
      observedNode("gpu1", { gpus: 4, gpuModel: "NVIDIA A100-SXM4-80GB" }),
      observedNode("old1", { osRelease: "8.9" }),
      observedNode("wide1", {}, { "cpu.count": 16 }),
      observedNode("xeon1", { cpuModel: "Intel(R) Xeon(R) CPU E5-2680 v3 @ 2.50GHz" }),
    ];
    const expected = {
      "epyc-7763-8c-256g-rocky9": "big1",
      "epyc-7763-8c-64g-rocky9": "n[1-2]",
      "epyc-7763-8c-64g-rocky9-2": "fast1",
      "epyc-7763-8c-64g-4xa100-sxm4-80gb-rocky9": "gpu1",
      "epyc-7763-8c-64g-rocky8": "old1",
      "epyc-7763-16c-64g-rocky9": "wide1",
      "xeon-e5-2680-v3-8c-64g-rocky9": "xeon1",
    };
    expect(listed({ nodes })).toEqual(expected);
    expect(listed({ nodes: nodes.toReversed() })).toEqual(expected);
    expect(subClusters({ nodes: nodes.slice(0, 2) })[0].host.memoryBytes).toBe(61.8 * GIB);
  });

  test("a monitor's clusters stay apart, and nodes outside the batch system are of no use to it", () => {
    const nodes = ["a", "b"].map((name) => ({ ...observedNode(`${name}1`), cluster: name }));
    expect(Object.values(listed({ nodes }))).toEqual(["a1", "b1"]);
    expect(
      subClusters({ nodes: [observedNode("n1"), observedNode("login")], batch: slurm(batchNode("n1")) }),
    ).toMatchObject([
      { name: "epyc-7763-8c-64g-rocky9-nobatch", hostlist: "login", usableSlots: 0 },
      { hostlist: "n1", usableSlots: 8 },
    ]);
  });

  test("a node that is silent, or that only the batch system knows, is with its like", () => {
    const fat = { machine: { memoryBytes: 500 * GIB } };
    const batch = slurm(batchNode("n1"), batchNode("n2"), batchNode("n3", { down: true }), batchNode("fat", fat));
    const nodes = [observedNode("n1.example.org"), { ...observedNode("n2"), stale: true, readings: {} }];
    expect(subClusters({ batch, nodes })).toMatchObject([
      { name: "epyc-7763-8c-60g-rocky9", hostlist: "n[1-3]", usableNodes: 1, slots: 24, freeSlots: 8 },
      { name: "8c-512g", hostlist: "fat" },
    ]);
  });

  test("where it fits two groups, its features decide", () => {
    const featured = (name, feature) => batchNode(name, { machine: { features: [feature] } });
    const batch = slurm(featured("a1", "milan"), featured("b1", "rome"), featured("b2", "rome"));
    const nodes = [observedNode("a1"), observedNode("b1", { cpuModel: "AMD EPYC 7742" })];
    expect(Object.values(listed({ batch, nodes }))).toEqual(["b[1-2]", "a1"]);
  });
});

describe("the site's rules", () => {
  test("the first that holds takes a node, and the rest are grouped automatically", () => {
    const nodes = ["n1", "n2", "n3", "n4"].map((name) => observedNode(name, name === "n3" ? { gpus: 2 } : {}));
    const subclusters = [
      { name: 'Salle "Émile", 2', nodes: "n1", tags: "ROOM", benchmark: { hepspec06: 12 }, inbound_ip: true },
      { name: "rack", group: "Rack1" },
      { name: "gpu", where: "GPUs > 0 && memory_bytes > 1e9" },
      { name: "empty", where: 'member("knl", features)' },
    ];
    const inputs = { nodes, groups: { rack1: new Set(["n1", "n2"]) } };
    expect(subClusters(inputs, { subclusters, tags: ["SITE", "site"] })).toMatchObject([
      {
        name: 'Salle "Émile", 2',
        hostlist: "n1",
        tags: ["MPI-START", "SITE", "ROOM"],
        benchmark: { si00: 3000, sf00: null, hepspec06: 12, estimated: false },
        host: { inboundIp: true, outboundIp: true },
      },
      { name: "rack", hostlist: "n2", benchmark: { si00: 2450, hepspec06: 9.8, estimated: true } },
      { name: "gpu", hostlist: "n3" },
      { name: "epyc-7763-8c-64g-rocky9", hostlist: "n4" },
    ]);
  });

  test.each([
    [{ subclusters: [{ name: "a", where: "cpu_mzh > 1" }] }, 'did you mean "cpu_mhz"'],
    [{ subclusters: [{ name: "a" }] }, "expected nodes, group or where"],
    [{ subclusters: ["A", "a"].map((name) => ({ name, nodes: "n1" })) }, "two sub-clusters are called a"],
    [{ vos: "atlas, cms" }, "one VO"],
    [{ queues: { main: { max_wall_time: 2880 } } }, "a duration"],
    [{ location: { latitude: 91 } }, "from -90 to 90"],
  ])("%j is refused", (info, cause) => {
    expect(INFO_KEYS.info.safeParse(info).error?.issues[0].message).toContain(cause);
  });
});

describe("free capacity", () => {
  test.each([
    ["healthy", {}, 8],
    ["healthy", { state: "mixed", busy: true, allocatedCpus: 3 }, 5],
    ["healthy", { state: "allocated", busy: true, allocatedCpus: 1 }, 0],
    ["healthy", { machine: { jobCpus: 6 } }, 6],
    ...["suspect", "failing", "repairing", "verifying", "held", "unknown"].map((health) => [health, {}, 0]),
    ...["drain", "down", "maintenance", "reserved", "rebooting"].map((flag) => ["healthy", { [flag]: true }, 0]),
    ["healthy", { responding: false }, 0],
    ["healthy", { understood: false }, 0],
    [undefined, {}, 8],
    ["unknown", { powerSaved: true }, 8],
    ["held", { powerSaved: true }, 0],
  ])("%s and %j: %i slots", (health, state, freeSlots) => {
    const inputs = { name: "alpha", time: 0, batch: slurm(batchNode("n1", state)), healthOf: () => health };
    expect(buildSiteModel(inputs)).toMatchObject({ subClusters: [{ nodes: 1, freeSlots }], queues: [{ freeSlots }] });
  });

  test("without a batch system the load stands for jobs, and totals count too", () => {
    const readings = { "cpu.count": { sum: 40, count: 10 }, "load.one": { sum: 25.2, count: 10 } };
    const totals = [{ name: "far", hostsUp: 10, hostsDown: 2, readings }];
    const nodes = [observedNode("n1", {}, { "load.one": 2.9 }), { ...observedNode("n2"), stale: true }];
    expect(buildSiteModel({ name: "alpha", time: 0, nodes, totals })).toMatchObject({
      subClusters: [
        { slots: 16, usableSlots: 8, freeSlots: 5, freeNodes: 0 },
        {
          totalsOnly: true,
          nodes: 12,
          usableNodes: 10,
          freeSlots: 15,
          usage: { loadOne: 2.52 },
          host: { logicalCpus: 4 },
        },
      ],
      queues: [{ name: "default", status: "closed", slots: 56, freeSlots: 20, waitingJobs: null }],
    });
    expect(buildSiteModel({ name: "alpha", time: 0, totals: [{ ...totals[0], stale: true }] })).toMatchObject({
      subClusters: [{ nodes: 12, slots: 40, usableNodes: 0, usableSlots: 0, freeSlots: 0, usage: { loadOne: null } }],
      queues: [{ freeSlots: 0 }],
    });
  });
});

describe("agents' nodes", () => {
  const agent = (name: string, { inventory = {}, readings = {}, silent = false } = {}) =>
    agentNode({
      name,
      silent,
      facts: {
        "system.os": "Debian GNU/Linux 12 (bookworm)",
        "cpu.threads": "8",
        "mounts./": "ext4 /dev/sda1 rw",
        "mounts./srv": "ext4 /dev/sda1 rw",
        "mounts./home": "nfs4 files:/home rw",
        "mounts./tmp": "tmpfs tmpfs rw",
      },
      inventory: { "drover.version": "1", "cpu.bogomips": "5000", "memory.size": "64 GiB", ...inventory },
      readings,
    });

  test("usage is over those that are heard, with each disk and each byte counted once", () => {
    const readings = (load: number, busy: number) => ({
      ...{ "cpu.count": 8, "load.one": load, "cpu.busy_percent": busy, "cpu.user_percent": busy - 5 },
      ...{ "memory.total_bytes": 50 * GIB, "memory.available_bytes": 10 * GIB },
      ...Object.fromEntries(["/", "/srv", "/home", "/tmp"].map((mount) => [`filesystem.size_bytes{${mount}}`, 100])),
      ...Object.fromEntries(
        ["eth0", "eth1", "bond0", "eth0.7"].map((port) => [`network.receive_bytes_per_second{${port}}`, 7]),
      ),
    });
    const nodes = [
      agent("n1", { readings: readings(1, 25) }),
      agent("n2", { readings: readings(4, 75) }),
      agent("n3", { readings: readings(99, 99), silent: true }),
      agent("n4", { silent: true }),
    ];
    expect(subClusters({ nodes })).toMatchObject([
      {
        name: "8c-64g-debian12",
        host: { osName: "Debian", osRelease: "12", memoryBytes: 50 * GIB },
        usage: {
          ...{ loadOne: 2.5, loadFive: null, userPercent: 45, idlePercent: 50, idleBogomips: 40_000 },
          ...{ memoryBytes: 100 * GIB, memoryAvailableBytes: 20 * GIB, diskBytes: 200, receiveBytesPerSecond: 28 },
        },
      },
    ]);
  });

  test("a flavour or version is a tag only if every node that is known has it", () => {
    const everywhere = { "mpi./opt/a": "Open MPI 4.1.6", "mpi./opt/i": "Intel MPI 2019 Update 5" };
    const nodes = [
      agent("n1", {
        inventory: { ...everywhere, "mpi./b": "MPICH 4.0", "mpi./c": "MVAPICH2 2.3", "mpi./d": "Open MPI 5.0.1" },
      }),
      agent("n2", { inventory: { ...everywhere, "mpi./b": "MPICH 4.1" } }),
    ];
    const inputs = { nodes, batch: slurm(...["n1", "n2", "n3"].map((name) => batchNode(name))) };
    expect(subClusters(inputs).map(({ tags }) => tags)).toEqual([
      ["MPI-START", "INTELMPI", "INTELMPI-2019.5", "MPICH", "OPENMPI", "OPENMPI-4.1.6"],
    ]);
    expect(subClusters(inputs, { mpi: "mpich2-1.4" })[0].tags).toEqual(["MPI-START", "MPICH2", "MPICH2-1.4"]);
  });
});
