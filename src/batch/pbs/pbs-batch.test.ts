import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { runOn } from "../../../test/support/pbs.ts";
import { type Attributes, type PbsSite, pbsSite } from "../../../test/support/pbs-stand-in.ts";
import type { RunCommand } from "../../base/command.ts";
import { BatchError, batchReason } from "../batch-system.ts";
import { PbsBatch } from "./pbs-batch.ts";

const FLAVOURS = ["openpbs", "torque"] as const;
const JOB = { Job_Name: "sim", Job_Owner: "ann@login.example.org", job_state: "R", queue: "workq" };
const QUEUE = { queue_type: "Execution", enabled: "True", started: "True" };

const batchOf = (site: PbsSite) => new PbsBatch({ run: runOn(site), helper: "/no/helper" });
const nodesOf = (flavour: PbsSite["flavour"], nodes: Record<string, Attributes>) =>
  batchOf(pbsSite(flavour, { nodes })).nodes();

describe("nodes", () => {
  test.each<[PbsSite["flavour"], Attributes, object]>([
    ["openpbs", { state: "free", comment: "rack 4" }, { state: "idle", drain: false, reason: null }],
    ["openpbs", { state: "free", jobs: "1.h/0" }, { state: "mixed", busy: true }],
    ["openpbs", { state: "job-busy" }, { state: "allocated", busy: true }],
    ["openpbs", { state: "resv-exclusive" }, { state: "reserved", busy: false }],
    ["openpbs", { state: "offline" }, { state: "drained", drain: true, reason: null }],
    [
      "openpbs",
      { state: "offline", jobs: "1.h/0", comment: 'a "b"\nc=d' },
      { state: "draining", reason: 'a "b"\nc=d' },
    ],
    ["openpbs", { state: "state-unknown,down", comment: "node down: x" }, { drain: false, reason: "node down: x" }],
    ["openpbs", { state: "down,offline" }, { state: "down", drain: true, down: true, responding: false }],
    ["openpbs", { state: "Stale" }, { state: "down", understood: true }],
    ["openpbs", { state: "down,sleep" }, { state: "powered-down", powerSaved: true, down: false }],
    ["openpbs", { state: "down,provisioning" }, { state: "provisioning", rebooting: true, down: false }],
    ["openpbs", { state: "maintenance" }, { state: "maintenance", maintenance: true }],
    ["openpbs", { state: "offline,frozen" }, { state: "offline,frozen", understood: false, drain: true }],
    ["torque", { state: "free", np: "8", jobs: "0-2,5/1.h,6/2[3].h" }, { state: "mixed", cpus: 8, allocatedCpus: 5 }],
    ["torque", { state: "down", power_state: "Hibernate" }, { state: "powered-down", powerSaved: true }],
    ["torque", { state: "MOM-list-not-sent" }, { state: "initializing", understood: true }],
    ["torque", { state: "offline", status: "message=ERROR a\n\nb\n", note: "fan" }, { drain: true, reason: "fan" }],
  ])("%s: %j", async (flavour, node, expected) => {
    expect(await nodesOf(flavour, { n1: node })).toMatchObject([{ name: "n1", ...expected }]);
  });

  test.each(FLAVOURS)("%s: a name is shortened unless that makes it ambiguous", async (flavour) => {
    const names = ["n1.example.org", "n2.a.example.org", "n2.b.example.org", "192.0.2.1"];
    const site = pbsSite(flavour, {
      nodes: Object.fromEntries(names.map((name) => [name, { state: "free" }])),
      jobs: { "1.h": { ...JOB, exec_host: names.map((name) => `${name}/0`).join("+") } },
    });
    const batch = batchOf(site);
    const known = ["n1", ...names.slice(1)];
    expect((await batch.nodes()).map(({ name }) => name)).toEqual(known);
    expect(await batch.jobs()).toMatchObject([{ nodes: known }]);
    await batch.drain(["n1"], "why");
    expect(site.nodes["n1.example.org"].state).toBe("offline");
  });

  test("the vnodes of a host are one node, and a part that is offline is never taken for Drover's", async () => {
    const vnode = (ncpus: string, state = "free") => ({
      state,
      "resources_available.host": "g1",
      "resources_available.ncpus": ncpus,
    });
    const nodes = { g1: vnode("0"), "g1[0]": vnode("16"), "g1[1]": vnode("16"), "g1[2]": vnode("16", "Stale") };
    const site = pbsSite("openpbs", { nodes });
    const batch = batchOf(site);
    expect(await batch.nodes()).toMatchObject([{ name: "g1", state: "idle", cpus: 32 }]);
    await batch.drain(["g1"], "drover: x");
    expect(await batch.nodes()).toMatchObject([{ state: "drained", reason: "drover: x" }]);
    site.nodes["g1[1]"].comment = "bad GPU";
    expect(await batch.nodes()).toMatchObject([{ reason: "3 of 3 vnodes offline: drover: x; bad GPU" }]);
    await batch.resume(["g1"]);
    Object.assign(site.nodes["g1[1]"], { state: "offline", comment: "drover: x" });
    expect(await batch.nodes()).toMatchObject([{ drain: true, reason: "1 of 3 vnodes offline: drover: x" }]);
  });

  test("a comment cannot pass for a node", async () => {
    const nodes = { n1: { state: "offline", comment: "x\nName=n2\x1fstate=free", sharing: "default_shared" } };
    await expect(nodesOf("openpbs", nodes)).rejects.toThrow("has no valid state");
  });
});

test.each([
  ["openpbs", { queue: "gpu" }, ["gpu"], 1],
  ["torque", { properties: "big,a100" }, ["workq", "gpu"], 2],
] as const)("%s: execution queues are partitions", async (flavour, tie, partitions, shared) => {
  const gpu = { ...QUEUE, enabled: "False", "resources_default.neednodes": "a100", acl_users: "ann,".repeat(50) };
  const queues = { workq: { ...QUEUE, "resources_max.walltime": "120:00:30" }, gpu, route: { queue_type: "Route" } };
  const batch = batchOf(pbsSite(flavour, { queues, nodes: { n1: { state: "free" }, g1: { state: "free", ...tie } } }));
  expect(await batch.partitions()).toEqual([
    { name: "workq", state: "up", isDefault: true, nodes: shared, maxSeconds: 432_030 },
    { name: "gpu", state: "drain", isDefault: false, nodes: 1, maxSeconds: null },
  ]);
  expect(await batch.nodes()).toMatchObject([{ partitions: ["workq"] }, { partitions }]);
});

describe("jobs", () => {
  test("TORQUE counts slots, or else the request", async () => {
    const jobs = {
      "1.h": { ...JOB, exec_host: "n1/0-3,6+n2/0+n2/1", start_time: "1700000000" },
      "2[1].h": { ...JOB, job_state: "Q", exec_host: "n1/0", "Resource_List.nodes": "2:ppn=8+n7:ppn=4" },
      "2[].h": JOB,
      "3.h": { ...JOB, job_state: "C" },
    };
    expect(await batchOf(pbsSite("torque", { jobs })).jobs()).toMatchObject([
      { id: "1.h", user: "ann", state: "running", nodes: ["n1", "n2"], cpus: 7, startedAt: 1_700_000_000_000 },
      { id: "2[1].h", state: "pending", nodes: [], cpus: 20, startedAt: null },
    ]);
  });

  test.each([
    ["openpbs", "0", "completed", 0],
    ["openpbs", "3", "failed", 3],
    ["openpbs", "267", "failed", null],
    ["openpbs", "271", "cancelled", null],
    ["openpbs", "-29", "timed-out", null],
    ["openpbs", "-27", "out-of-memory", null],
    ["openpbs", "-20", "node-failed", null],
    ["torque", "-11", "timed-out", null],
    ["torque", "-10", "out-of-memory", null],
    ["torque", "-4", "node-failed", null],
  ] as const)("%s: exit status %s is %s", async (flavour, status, outcome, exitCode) => {
    const endingAt = (time: string): Attributes =>
      flavour === "torque"
        ? { ...JOB, job_state: "C", exec_host: "n1/0", exit_status: status, comp_time: time }
        : { ...JOB, job_state: "F", exec_host: "n1/0", Exit_status: status, obittime: time, mtime: "1699000009" };
    const jobs = { "1.h": endingAt("1698999999"), "2.h": endingAt("1699000000"), "3.h": JOB };
    expect(await batchOf(pbsSite(flavour, { jobs })).endedJobs(1_699_000_000_000)).toMatchObject([
      { id: "2.h", nodes: ["n1"], outcome, exitCode, endedAt: 1_699_000_000_000 },
    ]);
  });

  test.each(FLAVOURS)("%s: a server without history has no ended jobs, and the fix is named", async (flavour) => {
    const batch = batchOf(pbsSite(flavour, { server: { query_other_jobs: "True" } }));
    expect([await batch.jobs(), await batch.endedJobs(0)]).toEqual([[], []]);
    expect(await batch.blindSpots()).toEqual([expect.stringContaining("ended jobs are not kept: qmgr")]);
  });

  test.each(FLAVOURS)("%s: no text of a user's forges or hides a job", async (flavour) => {
    const pieces = ["\n", "\n\t", "\x1f", "\\", '"', "005", "&", "Job Id: 9.h", "job_state=F", "</Job>", "<Job>", ">"];
    const text = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(""));
    const property = fc.asyncProperty(text, text, async (name, variables) => {
      const jobs = { "1.h": { ...JOB, Job_Name: name, Variable_List: variables }, "2.h": JOB };
      expect(await batchOf(pbsSite(flavour, { jobs })).jobs()).toMatchObject([
        { id: "1.h", state: "running", user: "ann" },
        { id: "2.h", name: "sim" },
      ]);
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe.each(FLAVOURS)("%s", (flavour) => {
  test.each([
    ["cut short", (stdout: string) => ({ stdout: stdout.slice(0, -5) })],
    ["invalid JSON", () => ({ stdout: '{"Jobs":{"1.h":{"foo":005}}}\n\n' })],
    ["only a complaint", () => ({ stdout: "", stderr: "End of File\n" })],
    ["a failure", () => ({ status: 1, stderr: "cannot connect to server\n" })],
    ["too long", () => ({ truncated: true })],
  ])("output that is %s is an error, never a shorter list", async (_, spoil) => {
    const sound = runOn(pbsSite(flavour, { jobs: { "1.h": JOB } }));
    let spoiled = false;
    const run: RunCommand = async (argv, options) => {
      const result = await sound(argv, options);
      return spoiled && result.kind === "exited" ? { ...result, ...spoil(result.stdout) } : result;
    };
    const batch = new PbsBatch({ run });
    await batch.nodes();
    spoiled = true;
    await expect(batch.nodes()).rejects.toThrow(BatchError);
    await expect(batch.jobs()).rejects.toThrow(BatchError);
    await expect(batch.partitions()).rejects.toThrow(BatchError);
  });

  test("a reason comes back unchanged from many nodes, and a resume clears it", async () => {
    const names = Array.from({ length: 250 }, (_, index) => `n${index}`);
    const site = pbsSite(flavour, { nodes: Object.fromEntries(names.map((name) => [name, { state: "free" }])) });
    const batch = batchOf(site);
    const ascii = String.fromCharCode(...Array.from({ length: 95 }, (_, index) => index + 32));
    const reason = batchReason(`-drover: ${ascii}${"x".repeat(200)}`);
    await batch.drain(names, reason);
    expect(await batch.nodes()).toMatchObject(names.map(() => ({ drain: true, reason })));
    await batch.resume(names);
    expect(Object.values(site.nodes)).toEqual(names.map(() => ({ state: "free" })));
  });

  test("jobs are requeued and cancelled, and one that has ended stays so", async () => {
    const ended = flavour === "torque" ? "C" : "F";
    const jobs = {
      "1.h": { ...JOB, Rerunable: "False" },
      "2[3].h": { ...JOB },
      "3.h": { ...JOB, job_state: ended },
      "4.h": { ...JOB, job_state: "E" },
      "5.h": { ...JOB, job_state: "Q" },
      "6.h": { ...JOB },
    };
    const site = pbsSite(flavour, { jobs });
    const batch = batchOf(site);
    const states = () => Object.values(site.jobs).map((job) => job.job_state);
    const ids = ["1.h", "2[3].h", "3.h", "4.h", "5.h", "99.h"];

    for (const id of ["all", "2[].h", "-p", "6.h@other"]) {
      await expect(batch.endJobs(["6.h", id], "cancel")).rejects.toThrow(`"${id}" is not a job id`);
    }
    await expect(batch.endJobs(ids, "requeue")).rejects.toThrow(/cannot requeue .*not rerunnable 1\.h$/);
    expect(states()).toEqual(["R", "Q", ended, "E", "Q", "R"]);
    await batch.endJobs(ids, "cancel");
    expect(states()).toEqual([ended, ended, ended, "E", ended, "R"]);
    site.privileged = false;
    await expect(batch.endJobs(["99.h", "6.h"], "cancel")).rejects.toThrow("is not a PBS operator");
  });

  test("a queue is stopped and started, and still takes jobs meanwhile", async () => {
    const batch = batchOf(pbsSite(flavour));
    for (const state of ["down", "up"] as const) {
      await batch.setPartition("workq", state);
      expect(await batch.partitions()).toMatchObject([{ name: "workq", state }]);
    }
    await expect(batch.setPartition("absent", "down")).rejects.toThrow("Unknown queue");
    for (const name of ["", "@head"]) await expect(batch.setPartition(name, "down")).rejects.toThrow("not a queue's");
  });

  test("a change that is unsafe or refused is an error", async () => {
    const site = pbsSite(flavour, { nodes: { n1: { state: "free" }, ALL: { state: "free" } } });
    const batch = batchOf(site);
    await expect(batch.drain(["n1"], 'a"; delete node n1')).rejects.toThrow("not short, plain text");
    await expect(batch.drain(["n1", "-r"], "why")).rejects.toThrow('PBS has no node called "-r"');
    await expect(batch.drain(["ALL"], "why")).rejects.toThrow("not a plain node name");
    expect(await batch.whyUnprivileged()).toBeUndefined();
    site.privileged = false;
    const advice = /is not a PBS operator.*set server operators \+= \S+@/;
    await expect(batch.drain(["n1"], "why")).rejects.toThrow(advice);
    expect(await batch.whyUnprivileged()).toMatch(advice);
    expect(site.nodes.n1).toEqual({ state: "free" });
  });
});
