// Files in a scratch folder. The site is a stand-in with no processes; test/steps.test.ts has real ones, and IPC.

import { chownSync, linkSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { scratchDir, writeTree } from "../../../test/support/scratch.ts";
import { systemClock } from "../../base/clock.ts";
import { Attempt } from "./attempt.ts";
import { cleanUp } from "./clean-up.ts";
import { removeLeftFiles } from "./left-files.ts";

const [NAMED, NAMELESS] = [47_001, 47_002];
const HOUR_MS = 3_600_000;

function attempt(): Attempt {
  const site = {
    mountAt: (path: string) => ({ path, local: true, mountsBelow: [] }),
    occupancy: async () => ({ processes: [], present: new Set(), owners: new Set() }),
    userNames: async () => (uid: number) => (uid === NAMED ? "bob" : String(uid)),
    // Keeps the machine's own IPC objects from ipcrm.
    program: async () => "/bin/true",
  };
  const clock = { monotonic: () => systemClock.monotonic(), now: () => Date.now() + HOUR_MS };
  return new Attempt(site, clock, HOUR_MS, new Set());
}

test("what is written to between the listing and its turn stays", async () => {
  const folder = scratchDir({ old: "", rewritten: "", "in-use/input": "" });
  linkSync(join(folder, "old"), join(folder, "link"));
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), 1, 1);
  const asJobStarts = async (uids: readonly number[]) => {
    writeTree(folder, { rewritten: "new", "in-use/output": "" });
    return new Set(uids);
  };
  await removeLeftFiles(folder, asJobStarts, Date.now() + HOUR_MS, attempt());
  expect(readdirSync(folder, { recursive: true }).sort()).toEqual([
    "in-use",
    "in-use/input",
    "in-use/output",
    "rewritten",
  ]);
});

describeWith([needs.root()], "clean-up", () => {
  test.each([
    [["ann"], ["nameless"]],
    [["root", "47003"], []],
  ])("with keep_users %j, it leaves %j", async (keep_users, left) => {
    const folder = scratchDir({ named: "", nameless: "" });
    chownSync(join(folder, "named"), NAMED, NAMED);
    chownSync(join(folder, "nameless"), NAMELESS, NAMELESS);
    await cleanUp({ folders: [folder], keep_users }, {}, attempt());
    expect(readdirSync(folder)).toEqual(left);
  });
});
