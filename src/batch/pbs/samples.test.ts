// Other sites' recorded output. Only TORQUE's node list is in a form that Drover asks for;
// the facts of the others are served by the stand-in.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runOn } from "../../../test/support/pbs.ts";
import { type Attributes, pbsSite } from "../../../test/support/pbs-stand-in.ts";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import type { RunCommand } from "../../base/command.ts";
import { BatchError } from "../batch-system.ts";
import { readDelimitedJobs, readDelimitedNodes, readTaggedJobs, readWrappedBlocks } from "./formats.ts";
import { PbsBatch } from "./pbs-batch.ts";

const sample = (name: string) => readFileSync(join(SAMPLES, "pbs", name), "utf8");
const rows = (name: string, shape: RegExp) =>
  sample(name)
    .split("\n")
    .filter((line) => shape.test(line))
    .map((line) => line.split(/ +/));

function flattened(objects: Record<string, object>): Record<string, Attributes> {
  const pairs = (object: object, prefix = ""): string[][] =>
    Object.entries(object).flatMap(([key, value]) => {
      if (typeof value === "object") return pairs(value, `${key}.`);
      return [[prefix + key, String(/^[sm]time$/.test(key) ? Date.parse(`${value} UTC`) / 1000 : value)]];
    });
  return Object.fromEntries(Object.entries(objects).map(([name, object]) => [name, Object.fromEntries(pairs(object))]));
}

describeWith([needs.samples()], "recorded output of PBS", () => {
  test("TORQUE's nodes", async () => {
    const standIn = runOn(pbsSite("torque"));
    const run: RunCommand = async (argv, options) => ({
      ...(await standIn(argv, options)),
      ...(argv[1] === "-a" && { stdout: sample("torque-pbsnodes-a.txt") }),
    });
    const nodes = await new PbsBatch({ run }).nodes();
    expect(nodes).toHaveLength(60);
    expect(nodes[0]).toMatchObject({ name: "lcg0835", state: "allocated", cpus: 8, allocatedCpus: 8 });
    const count = (fact: "understood" | "drain" | "down" | "busy") => nodes.filter((node) => node[fact]).length;
    expect([count("understood"), count("drain"), count("down"), count("busy")]).toEqual([60, 9, 4, 46]);
  });

  test("TORQUE's jobs and queues", async () => {
    const site = pbsSite("torque", { queues: {} });
    for (const [id, Job_Name, Job_Owner, , job_state, queue] of rows("torque-qstat.txt", /^\d/)) {
      site.jobs[id] = { Job_Name, Job_Owner, job_state, queue };
    }
    for (const [name, , , limit, , , , , state] of rows("torque-qstat-q.txt", / [ED] R$/)) {
      const enabled = state === "E" ? "True" : "False";
      site.queues[name] = { queue_type: "Execution", enabled, started: "True" };
      if (limit !== "--") site.queues[name]["resources_max.walltime"] = limit;
    }
    const batch = new PbsBatch({ run: runOn(site) });
    const [jobs, partitions] = [await batch.jobs(), await batch.partitions()];
    expect([jobs.length, partitions.length]).toEqual([300, 22]);
    expect(jobs[0]).toMatchObject({ id: "7657245.lcgbatch02", user: "user001", partition: "grid4000M" });
    expect(partitions[1]).toMatchObject({ name: "sl4m", state: "drain", maxSeconds: 56 * 3600 });
  });

  test("OpenPBS's node and job", async () => {
    const nodes = flattened(JSON.parse(sample("openpbs-pbsnodes.json")).nodes);
    const jobs = flattened(JSON.parse(sample("openpbs-qstat-f.json")).Jobs);
    const batch = new PbsBatch({ run: runOn(pbsSite("openpbs", { nodes, jobs })) });
    expect(await batch.nodes()).toMatchObject([{ name: "pbs", state: "idle", cpus: 1 }]);
    expect(await batch.jobs()).toMatchObject([
      { id: "1.pbs", user: "fireuser", nodes: ["pbs"], cpus: 1, startedAt: Date.parse("2025-06-19T21:27:51Z") },
    ]);
  });

  test("a form that was not asked for is never read as an empty list", () => {
    expect(() => readDelimitedNodes(sample("openpbs-pbsnodes.json"))).toThrow(BatchError);
    expect(() => readDelimitedJobs(sample("openpbs-qstat-f.json"))).toThrow(BatchError);
    expect(() => readTaggedJobs(sample("torque-qstat.txt"))).toThrow(BatchError);
    expect(() => readWrappedBlocks("queues", sample("torque-qstat-q.txt"), "Queue: ")).toThrow(BatchError);
  });
});
