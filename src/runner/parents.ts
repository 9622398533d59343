// For an attempt that was submitted ahead of its parents' end: checks that those very attempts succeeded, and takes
// their files from their folders, which lie beside its own.

import { chmodSync, existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Clock, sleep } from "../base/clock.ts";
import { DroverError, messageOf } from "../base/errors.ts";
import type { AttemptOrder, RunRecord } from "../contracts/attempt.ts";
import type { SandboxFile } from "../contracts/job-spec.ts";
import type { AwaitedAttempt } from "../contracts/workflow-graph.ts";
import { AttemptFolder } from "./attempt-folder.ts";
import { sumFile } from "./file-sum.ts";
import { type Arrival, arrivalsOf, type Giver } from "./passed-files.ts";

export type ParentFile = Arrival<Giver & { readonly work: string }>;

/** NFS can hide a new file for a minute. */
const RECORD_PATIENCE_MS = 75_000;
const LOOK_EVERY_MS = 250;

/** Gives the files to take. If it may not run it revokes its own claim, so that the attempt does not count. */
export async function checkParents(folder: AttemptFolder, clock: Clock): Promise<ParentFile[]> {
  const order = orderIfUnclaimed(folder);
  if (order?.after === undefined) return [];
  const deadline = clock.monotonic() + RECORD_PATIENCE_MS;
  try {
    const givers = [];
    for (const parent of order.after) {
      const its = new AttemptFolder(join(dirname(folder.path), parent.id));
      const { outputs } = await recordOfSuccess(parent, its, clock, deadline);
      givers.push({ ...parent, outputs, work: its.work });
    }
    return arrivalsOf(givers, { ...order, inputs: [...order.inputs, ...(order.cached ?? [])] });
  } catch (cause) {
    if (existsSync(folder.path)) folder.revoke();
    throw new DroverError(`not run: ${messageOf(cause)}`, { cause });
  }
}

/** What is wrong with the folder itself is reported when it is claimed. */
function orderIfUnclaimed(folder: AttemptFolder): AttemptOrder | undefined {
  try {
    return folder.claimant() === "none" ? folder.readOrder() : undefined;
  } catch {
    return undefined;
  }
}

async function recordOfSuccess(
  { name }: AwaitedAttempt,
  folder: AttemptFolder,
  clock: Clock,
  deadline: number,
): Promise<RunRecord> {
  for (;;) {
    if (!existsSync(folder.path)) throw new DroverError(`the folder of its parent ${name} is gone`);
    // To list the folder makes NFS forget what it knew of it.
    readdirSync(folder.path);
    const record = folder.readRecord();
    if (record?.end?.kind === "exited" && record.end.exitCode === 0) return record;
    if (record?.end || folder.claimant() === "revoked") throw new DroverError(`its parent ${name} did not succeed`);
    if (clock.monotonic() >= deadline) throw new DroverError(`its parent ${name} has recorded no end`);
    await sleep(clock, LOOK_EVERY_MS);
  }
}

/** Copies, so that no child can change what its siblings or the broker get. */
export async function takeParentFiles(
  files: readonly ParentFile[],
  cwd: string,
  signal: AbortSignal,
): Promise<SandboxFile[]> {
  for (const { from, output, path } of files) {
    try {
      const copyTo = join(cwd, path);
      const found = await sumFile(realpathSync(join(from.work, output.path)), { copyTo, signal });
      if (found.sha256 !== output.sha256) throw new Error("it is not as that job left it");
      if (output.executable && !found.executable) chmodSync(copyTo, 0o700);
    } catch (cause) {
      signal.throwIfAborted();
      throw new DroverError(`${output.path} cannot be taken from ${from.name}: ${messageOf(cause)}`, { cause });
    }
  }
  return files.map(({ output, path }) => ({ ...output, path }));
}
