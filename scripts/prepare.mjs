// Installs and builds whatever is missing or out of date, so that `npm start` and `npm test` work in a fresh clone.
// Plain JavaScript, since it runs before anything is installed.

import { spawnSync } from "node:child_process";
import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// The code cache suits one version of Node, so another version builds again.
const BUILT = `dist/.built-${process.versions.node}`;

/** @param {string} path @returns {number} when it, or anything in it, last changed; 0 if it is absent */
function changedAt(path) {
  const status = statSync(path, { throwIfNoEntry: false });
  if (!status?.isDirectory()) return status?.mtimeMs ?? 0;
  return Math.max(status.mtimeMs, ...readdirSync(path).map((name) => changedAt(join(path, name))));
}

/** @param {string} what @param {string} program @param {string[]} words */
function step(what, program, words) {
  console.error(`${what}...`);
  const { status } = spawnSync(program, words, { stdio: ["ignore", process.stderr, process.stderr] });
  if (status !== 0) process.exit(status ?? 1);
}

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Drover needs Node 20.19 or newer; this is ${process.versions.node}.`);
  process.exit(1);
}

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  step("Installing dependencies", "npm", ["ci", "--include=dev", "--no-audit", "--no-fund"]);
}
const sources = ["src", "web", "scripts", "package.json", "package-lock.json"];
if (process.argv.includes("--force") || changedAt(BUILT) < Math.max(...sources.map(changedAt))) {
  rmSync("dist", { recursive: true, force: true });
  step("Building", process.execPath, ["scripts/build.mjs"]);
  writeFileSync(BUILT, "");
}
