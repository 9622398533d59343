// Which real peers this machine has. A suite that needs a missing one is skipped, and says why.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, test } from "vitest";
import { findProgram } from "../../src/base/programs.ts";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
export const SAMPLES = fileURLToPath(new URL("../../../shared/samples", import.meta.url));

/** Each need gives the reason why it is not met, or undefined. */
export const needs = {
  program: (name: string) => (findProgram(name) ? undefined : `${name} is not installed`),
  /** A version manager leaves shims on the path for interpreters that are not switched on. */
  python: (name: string) => (spawnSync(name, ["-c", ""]).status === 0 ? undefined : `${name} is not installed`),
  file: (path: string) => (existsSync(path) ? undefined : `${path} is absent`),
  root: () => (process.getuid?.() === 0 ? undefined : "not running as root"),
  samples: () => (existsSync(SAMPLES) ? undefined : "third-party samples are absent (../shared/samples)"),
};

export function describeWith(unmet: (string | undefined)[], name: string, body: () => void) {
  const reasons = unmet.filter((reason) => reason !== undefined);
  if (reasons.length === 0) {
    describe(name, body);
    return;
  }
  test(name, (context) => context.skip(reasons.join("; ")));
}
