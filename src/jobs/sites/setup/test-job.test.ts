import { expect, test } from "vitest";
import type { BatchNode, BatchPartition } from "../../../contracts/batch.ts";
import { queuesForTest } from "./test-job.ts";

const partition = (name: string, more: Partial<BatchPartition> = {}): BatchPartition => ({
  ...{ name, state: "up", isDefault: false, nodes: 1, maxSeconds: null },
  ...more,
});
const node = (name: string, more: Partial<BatchNode> = {}) =>
  ({ partitions: [name], cpus: 4, allocatedCpus: 0, ...more }) as BatchNode;

test("the test job goes where it is let in and starts soon, and leaves GPUs alone", () => {
  const partitions = [
    partition("gpu"),
    partition("main", { isDefault: true }),
    partition("closed", { state: "inactive" }),
    partition("theirs", { allowedAccounts: ["chem"] }),
    partition("long"),
    partition("debug"),
  ];
  const free = ["closed", "theirs", "long", "debug"].map((name) => node(name));
  const nodes = [node("gpu", { machine: { gpus: 4 } }), node("main", { allocatedCpus: 4 }), ...free];
  expect(queuesForTest({ system: "slurm", partitions, nodes }, "bio")).toEqual(["debug", "long", "main"]);
});
