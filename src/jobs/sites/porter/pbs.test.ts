import { describe, expect, test } from "vitest";
import { type OrderParts, shellOrder } from "../../../../test/support/job-site.ts";
import { runOn } from "../../../../test/support/pbs.ts";
import { type PbsSite, pbsSite } from "../../../../test/support/pbs-stand-in.ts";
import { userName } from "../../../base/home.ts";
import { PbsScheduler } from "./pbs.ts";

const GIB = 2 ** 30;

function cluster(flavour: PbsSite["flavour"]) {
  const node = (state: string, taken: number): Record<string, string> =>
    flavour === "torque"
      ? { state, np: "4", ...(taken > 0 ? { jobs: `0-${taken - 1}/99.head` } : {}) }
      : { state, "resources_available.ncpus": "4", "resources_assigned.ncpus": String(taken) };
  const nodes = { n1: node("free", 3), n2: node("offline", 0), n3: node("free", 0), n4: node("free", 0) };
  const site = pbsSite(flavour, { nodes, privileged: false, caller: userName() });
  const scheduler = new PbsScheduler(runOn(site));
  const submit = (parts: OrderParts = {}) =>
    scheduler.submit({ order: shellOrder("true", { queue: "workq", ...parts })[0], folder: "/w/a", script: "" });
  const states = async (...ids: [string, string | null][]) => {
    const seen = await scheduler.look(ids.map(([id, batchId]) => ({ id, batchId })));
    return ids.map(([id]) => seen.get(id)?.batch ?? "absent");
  };
  return { site, scheduler, submit, states };
}

test.each<[OrderParts, string, string]>([
  [{}, "select=1:ncpus=1:mpiprocs=1 place=scatter", "nodes=1:ppn=1"],
  [{ resources: { cpus: 6 } }, "select=6:ncpus=1:mpiprocs=1 place=free", "procs=6"],
  [
    { resources: { cpus: 7, hosts: 3, wallSeconds: 90_061 } },
    "select=1:ncpus=3:mpiprocs=3+2:ncpus=2:mpiprocs=2 place=scatter walltime=25:01:01",
    "nodes=1:ppn=3+2:ppn=2 walltime=25:01:01",
  ],
  [
    { resources: { cpus: 8, memoryBytes: GIB, gpus: 2, wholeNodes: true } },
    "select=2:ncpus=4:mpiprocs=4:mem=1024mb:ngpus=2 place=scatter:exclhost",
    "nodes=2:ppn=4:gpus=2 mem=2048mb",
  ],
  [
    { hostlist: "n[1-3]", resources: { cpus: 4, cpusAHost: 2 } },
    "select=1:ncpus=2:mpiprocs=2:host=n3+1:ncpus=2:mpiprocs=2:host=n1 place=scatter",
    "nodes=n3:ppn=2+n1:ppn=2",
  ],
])("%j is asked for in each flavour's words", async (parts, openpbs, torque) => {
  for (const [flavour, wanted] of [
    ["openpbs", openpbs],
    ["torque", torque],
  ] as const) {
    const { site, submit } = cluster(flavour);
    const job = site.jobs[await submit(parts)];
    const limits = Object.entries(job).filter(([key]) => key.startsWith("Resource_List."));
    expect(limits.map(([key, value]) => `${key.split(".")[1]}=${value}`).join(" ")).toBe(wanted);
    expect(job.node_exclusive === "True").toBe(flavour === "torque" && parts.resources?.wholeNodes === true);
  }
});

describe.each(["openpbs", "torque"] as const)("%s", (flavour) => {
  const ended = (status: number): Record<string, string> =>
    flavour === "torque"
      ? { job_state: "C", exit_status: String(status), mtime: "1000" }
      : { job_state: "F", Exit_status: String(status), mtime: "1000" };

  test("a job is never rerun, is found by its name, and is followed to its end", async () => {
    const { site, submit, states } = cluster(flavour);
    const id = await submit({ id: "aaaaaa-1", resources: { account: "physics" } });
    expect(site.jobs[id]).toMatchObject({
      Rerunable: "False",
      Account_Name: "physics",
      Output_Path: "head:/w/a/batch.log",
    });
    expect(await states(["aaaaaa-1", null])).toEqual(["pending"]);
    site.jobs[id].job_state = "E";
    expect(await states(["aaaaaa-1", null])).toEqual(["running"]);
    Object.assign(site.jobs[id], ended(flavour === "torque" ? -11 : -29));
    expect(await states(["aaaaaa-1", id], ["forgot-1", "77.head"])).toEqual(["timed-out", "absent"]);
  });

  test("cancelling spares a job that has the id now, and another user's of the same name", async () => {
    const { site, scheduler, submit, states } = cluster(flavour);
    const [own, reused, foreign] = [await submit({ id: "aaaaaa-1" }), await submit(), await submit({ id: "cccccc-1" })];
    site.jobs[foreign].Job_Owner = "somebody-else@head";
    expect(await states(["bbbbbb-1", reused], ["cccccc-1", null])).toEqual(["absent", "absent"]);
    await scheduler.cancel(["aaaaaa-1", "bbbbbb-1", "cccccc-1"].map((id) => ({ id, batchId: reused })));
    expect([own, reused, foreign].map((id) => site.jobs[id].job_state)).toEqual([ended(0).job_state, "Q", "Q"]);
  });

  test("a refusal says whose fault it is", async () => {
    const { site, submit } = cluster(flavour);
    await expect(submit({ hostlist: "n1", resources: { cpus: 2, hosts: 2 } })).rejects.toMatchObject({ fault: "job" });
    await expect(submit({ queue: "workq@elsewhere" })).rejects.toThrow("is not the name of a queue");
    site.queues.workq.enabled = "False";
    await expect(submit()).rejects.toMatchObject({ fault: "site", message: expect.stringContaining("not enabled") });
    expect(site.jobs).toEqual({});
  });
});
