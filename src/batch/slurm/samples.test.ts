// Output recorded at other sites. Where it is in another format than Drover asks for, its values are used.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { parseJobs } from "./jobs.ts";
import { readNodeState } from "./node-state.ts";
import { parseNodes } from "./nodes.ts";
import { parsePartitions } from "./partitions.ts";

const sample = (path: string) => readFileSync(join(SAMPLES, "slurm", path), "utf8");
const rows = (path: string, separator: string) =>
  sample(path)
    .trimEnd()
    .split("\n")
    .map((line) => line.split(separator));

function jobsOf(table: (string | undefined)[][]) {
  const lines = [["JOBID", ...Array(7).fill("")], ...table].map((row) => `${[...row, row[0]].join("\0")}\0\n`);
  return parseJobs(lines.join(""), "\0");
}

describeWith([needs.samples()], "Slurm's output from other sites", () => {
  test("scontrol's nodes, 24.11", () => {
    // Recorded with --oneliner, which puts a space where each of these lines begins.
    const unfolded = sample("cli-24.11.7/scontrol_nodes.txt")
      .replaceAll("\n", "\n\n")
      .replace(/ (CPUAlloc|NodeAddr|State|Partitions)=/g, "\n   $1=");
    const nodes = parseNodes(unfolded);
    expect(nodes).toHaveLength(20);
    expect(nodes[0]).toMatchObject({ name: "na1", address: "172.18.0.11", cpus: 32, allocatedCpus: 4 });
    expect(nodes[0]?.machine).toMatchObject({ sockets: 1, cores: 16, memoryBytes: 15_867 * 2 ** 20, load: 8.62 });
    for (const [name, , , cpus = "", state, partition = ""] of rows("cli-24.11.7/node_detail.txt", " ")) {
      expect(nodes.find((node) => node.name === name)).toMatchObject({
        state,
        allocatedCpus: Number.parseInt(cpus, 10),
        partitions: expect.arrayContaining([partition.replace("*", "")]),
      });
    }
  });

  test("scontrol's partitions", () => {
    const partitions = parsePartitions(sample("text/scontrol-output.txt"));
    expect(partitions).toHaveLength(3);
    expect(partitions[0]).toEqual({
      name: "partition1",
      state: "up",
      isDefault: true,
      nodes: 3140,
      maxSeconds: 259_200,
      defaultSeconds: 300,
      priority: 10,
    });
  });

  test("every node state in the JSON of 21.08 to 25.11", () => {
    const files = readdirSync(join(SAMPLES, "slurm"), { recursive: true, encoding: "utf8" });
    const labels: Record<string, string> = {};
    for (const file of files.filter((name) => /(node[^/]*|sinfo)\.json$/.test(name))) {
      for (const node of JSON.parse(sample(file)).nodes ?? []) {
        const text = [node.state, node.state_flags ?? []].flat().join("+").toUpperCase();
        expect(readNodeState(text).understood, `${file}: ${text}`).toBe(true);
        labels[text] = readNodeState(text).state;
      }
    }
    expect(labels).toEqual({
      ...{ IDLE: "idle", MIXED: "mixed", ALLOCATED: "allocated", DOWN: "down" },
      ...{ "IDLE+DRAIN": "drained", "MIXED+DRAIN": "draining", "IDLE+PLANNED": "idle" },
    });
  });

  test("squeue's ids, states and node lists", () => {
    const table = rows("text/squeue-output.txt", "|#");
    const jobs = jobsOf(table.map((row) => [row[2], row[10], row[24], row[9], row[15], row[11], "N/A", row[4]]));
    expect(jobs.map((job) => [job.id, job.state, job.nodes.length])).toEqual([
      ["45704744", "running", 1],
      ["42953390_320", "running", 1],
      ["42956774_3", "running", 32],
      ["22783212", "pending", 0],
      ["42271120_[7-8%1]", "pending", 0],
    ]);
  });
});
