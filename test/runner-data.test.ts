// The built runner where a site's data meets parents' files and images.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { AttemptOrder } from "../src/contracts/attempt.ts";
import { placesIn } from "../src/runner/data/places.ts";
import { runnerScriptPath } from "../src/runner/script.ts";
import { orderFor, prepareAttempt, sh, sha256, type Wish } from "./support/attempts.ts";
import { scratchDir, writeTree } from "./support/scratch.ts";

async function run(site: string, wish: Wish, more: Partial<AttemptOrder> = {}) {
  const folder = prepareAttempt(join(site, "abc123-2"), wish);
  folder.writeOrder({ ...orderFor(wish), ...more });
  const env = { PATH: `${site}:/usr/bin:/bin`, HOME: site };
  const runner = spawn(process.execPath, [runnerScriptPath(), "run", folder.path], { detached: true, env });
  let said = "";
  runner.stderr.on("data", (chunk) => {
    said += chunk;
  });
  await once(runner, "close");
  return folder.claimant() === "runner" ? readFileSync(folder.log("stdout"), "utf8") : said;
}

/** Its parent has made `grid`, and it has an input of that name in the cache. */
function runChild(wish: Wish) {
  const site = scratchDir();
  const made = { files: { grid: "new" } };
  const parent = prepareAttempt(join(site, "parent-1"), made);
  const record = { hosts: "n1", payloadStarted: true, stages: [], warnings: [], outputs: orderFor(made).inputs };
  parent.claim();
  parent.writeRecord({ ...record, end: { kind: "exited", exitCode: 0 } });
  writeTree(placesIn(site).cache, { [sha256("old")]: "old" });
  const after = [{ id: "parent-1", name: "mesh", batchId: "7", files: [{ path: null }] }];
  return run(site, wish, { after, cached: orderFor({ files: { grid: "old" } }).inputs });
}

test("a parent's file replaces the cached one that a batch script names", async () => {
  const script = { files: { "a.sh": "#!/bin/sh\ncat grid" }, executable: "a.sh" };
  expect(await runChild({ ...script, batchScript: { folders: [], chdir: null } })).toBe("new");
});

test("any other job does not run with two files of one name", async () => {
  expect(await runChild(sh("cat grid"))).toContain("its input grid and grid of mesh would both arrive as grid");
});

test("an image sees the folder that SiteInput links to", async () => {
  const site = scratchDir();
  const { outputs } = placesIn(site);
  const about = JSON.stringify({ bytes: 1, job: "parent", time: new Date().toISOString() });
  writeTree(outputs, { "mesh/content": "M", "mesh/about.json": about });
  writeTree(site, { apptainer: '#!/bin/sh\necho "$@"' });
  chmodSync(join(site, "apptainer"), 0o755);
  const data = { checkpoint: [], siteOutputs: [], siteInputs: [{ name: "mesh", path: "mesh" }] };
  const words = await run(site, { files: { "a.sif": "" }, image: { name: "./a.sif", options: [] }, data });
  expect(words).toContain(`--bind ${outputs} `);
});
