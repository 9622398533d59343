// Calls the batch backend inside a lab, as any user on any host.

import { chmodSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect } from "vitest";
import type { Lab, RunOptions } from "./lab.ts";
import { REPOSITORY } from "./peers.ts";

// Evaluates its argument with `batch`, `open`, `helper` and `fs` in scope, and prints the value or the error.
const DRIVER = `
  import * as fs from "node:fs";
  import { openBatchSystem } from "./src/batch/open.ts";
  import * as helper from "./src/batch/slurm/helper.ts";
  const evaluate = new Function("batch", "open", "helper", "fs", "return " + process.argv[2]);
  try {
    console.log(JSON.stringify({ value: await evaluate(await openBatchSystem({}), openBatchSystem, helper, fs) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.constructor.name + ": " + error.message }));
  }`;

export async function installDriver(lab: Lab): Promise<void> {
  const outfile = join(lab.packageDir, "driver.mjs");
  const stdin = { contents: DRIVER, resolveDir: REPOSITORY };
  await build({ stdin, outfile, bundle: true, platform: "node", format: "esm", keepNames: true });
  chmodSync(outfile, 0o644);
}

export async function evaluate<Value>(
  lab: Lab,
  code: string,
  options?: RunOptions,
  host = "alpha-ctl",
): Promise<Value> {
  const { stdout, stderr } = await lab.exec(host, [lab.node, join(lab.packageDir, "driver.mjs"), code], options);
  expect(stderr).toBe("");
  const { value, error } = JSON.parse(stdout);
  if (error) throw new Error(error);
  return value;
}
