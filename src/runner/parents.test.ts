import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { orderFor, prepareAttempt } from "../../test/support/attempts.ts";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import type { RunRecord } from "../contracts/attempt.ts";
import type { PassedFiles } from "../contracts/workflow-graph.ts";
import { checkParents, takeParentFiles } from "./parents.ts";

const SUCCESS = { kind: "exited", exitCode: 0 } as const;
const MADE = { "a.dat": "A", "dir/b.dat": "B", "dir/.c": "C", log: "the parent's" };

function family(files: PassedFiles[], end: RunRecord["end"] = SUCCESS) {
  const site = scratchDir();
  const parent = prepareAttempt(join(site, "parent-1"), { files: MADE });
  const outputs = orderFor({ files: MADE }).inputs.map((file) => ({ ...file, executable: file.path === "a.dat" }));
  const record = (end: RunRecord["end"]) =>
    parent.writeRecord({ hosts: "n1", payloadStarted: true, stages: [], warnings: [], outputs, end });
  parent.claim();
  record(end);
  const child = prepareAttempt(join(site, "abc123-2"), {});
  child.writeOrder({ ...orderFor({ stdout: "log" }), after: [{ id: "parent-1", name: "mesh", batchId: "7", files }] });
  const clock = new ManualClock();
  const take = async () => takeParentFiles(await checkParents(child, clock), child.work, new AbortController().signal);
  return { parent, child, clock, record, take };
}

test.each([
  [[], []],
  [[{ path: null }], ["a.dat", "dir/b.dat", "dir/.c"]],
  [[{ path: "dir/*" }, { path: "dir/b.dat" }], ["dir/b.dat"]],
  [[{ path: "dir", as: "new" }], ["new/b.dat", "new/.c"]],
  [[{ path: "log", as: "old", into: "in" }], ["in/old"]],
])("%j brings %j", async (files, paths) => {
  const { child, take } = family(files);
  expect((await take()).map(({ path }) => path)).toEqual(paths);
  expect(child.claimant()).toBe("none");
});

test("a child gets a copy, which it may run, and never a file that has changed", async () => {
  const { parent, child, take } = family([{ path: "a.dat" }]);
  await take();
  expect(statSync(join(child.work, "a.dat")).mode & 0o100).toBe(0o100);
  writeFileSync(join(parent.work, "a.dat"), "B");
  expect(readFileSync(join(child.work, "a.dat"), "utf8")).toBe("A");
  await expect(take()).rejects.toThrow("a.dat cannot be taken from mesh: it is not as that job left it");
});

test.each([
  ["its parent mesh did not succeed", [], { kind: "exited", exitCode: 1 }],
  ["its parent mesh did not succeed", [], { kind: "failed", reason: "the epilogue" }],
  ["mesh has left no output *.vtk", [{ path: "*.vtk" }], SUCCESS],
  ["the input dir would be both a file and a folder", [{ path: "dir" }, { path: "a.dat", as: "dir" }], SUCCESS],
] as const)("it gives up its claim: %s", async (message, files, end) => {
  const { child, take } = family([...files], end);
  await expect(take()).rejects.toThrow(message);
  expect([child.claimant(), child.claim()]).toEqual(["revoked", false]);
});

test("a record that shows late is waited for, but not for ever", async () => {
  const late = family([{ path: "a.dat" }], null);
  const taking = late.take();
  await late.clock.advance(1000);
  late.record(SUCCESS);
  await late.clock.advance(1000);
  expect(await taking).toHaveLength(1);

  const never = family([], null);
  const refused = expect(never.take()).rejects.toThrow("has recorded no end");
  await never.clock.advance(76_000);
  await refused;
});
