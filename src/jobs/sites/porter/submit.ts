// Takes an attempt in: its inputs, its order, and then the batch system. Each step may have been done before.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf, DroverError, messageOf } from "../../../base/errors.ts";
import { readFileIfPresent, writeFileAtomic } from "../../../base/files.ts";
import type { AttemptOrder } from "../../../contracts/attempt.ts";
import type { SandboxFile } from "../../../contracts/job-spec.ts";
import type { AttemptFolder } from "../../../runner/attempt-folder.ts";
import { SiteRefused } from "../job-site.ts";
import type { ByteReader } from "./byte-reader.ts";
import type { PorterSettings } from "./protocol.ts";
import type { Scheduler } from "./scheduler.ts";
import { launchScript } from "./shell.ts";
import { isOverQuota, type Workdir } from "./workdir.ts";

export interface Post {
  readonly workdir: Workdir;
  readonly scheduler: Scheduler;
  readonly settings: PorterSettings;
}

export function recordedBatchId(folder: AttemptFolder): string | null {
  return readFileIfPresent(join(folder.path, "batch-id")) || null;
}

export async function submit(post: Post, order: AttemptOrder, contents: ByteReader): Promise<string> {
  const { workdir, scheduler, settings } = post;
  const { id } = order;
  const folder = workdir.folder(id);
  const wasPrepared = folder.readOrder() !== undefined;
  if (wasPrepared) {
    const earlier = recordedBatchId(folder) ?? (await scheduler.look([{ id, batchId: null }])).get(id)?.batchId;
    if (earlier !== undefined) return earlier;
  }
  requireUnclaimed(workdir, id);
  let runner: string;
  try {
    runner = workdir.runner();
    if (!wasPrepared) await prepare(folder, order, contents);
  } catch (cause) {
    throw refusalOf(cause, workdir);
  }
  // A transfer may take long.
  requireUnclaimed(workdir, id);
  const script = launchScript({ runner, folder: folder.path, node: settings.node, scratch: settings.scratch });
  const batchId = await scheduler.submit({ order, folder: folder.path, script }).catch((error: unknown) => {
    // A broker does not come back to clean up at a site that keeps its user out.
    const isKeptOut = error instanceof SiteRefused && error.fault === "owner";
    if (isKeptOut && workdir.revoke(id) === "revoked") workdir.clean([id]);
    throw error;
  });
  try {
    writeFileAtomic(join(folder.path, "batch-id"), batchId);
  } catch {
    // The job is in, and can be found by its name.
  }
  return batchId;
}

function refusalOf(cause: unknown, workdir: Workdir): SiteRefused {
  if (cause instanceof SiteRefused) return cause;
  const why = isOverQuota(cause) ? "the disk quota is used up" : messageOf(cause);
  const message = `the job's folder cannot be made in ${workdir.path}: ${why}`;
  if (isOverQuota(cause) || codeOf(cause) === "EACCES") return new SiteRefused(message, "owner", { cause });
  return new SiteRefused(message, codeOf(cause) === "ENAMETOOLONG" ? "job" : "site", { cause });
}

function requireUnclaimed(workdir: Workdir, id: string): void {
  const claimant = workdir.claimant(id);
  if (claimant === "revoked") throw new SiteRefused(`the attempt ${id} has been revoked`, "job");
  // Not a refusal, which would say that nothing runs.
  if (claimant === "runner") throw new DroverError(`the attempt ${id} has been started before`);
}

/** The sandbox appears whole or not at all, and the order after it. */
async function prepare(folder: AttemptFolder, order: AttemptOrder, contents: ByteReader): Promise<void> {
  mkdirSync(folder.path, { recursive: true, mode: 0o700 });
  const incoming = mkdtempSync(join(folder.path, "incoming-"));
  try {
    for (const input of order.inputs) await receive(input, join(incoming, input.path), contents);
    if (!existsSync(folder.work)) renameSync(incoming, folder.work);
  } finally {
    rmSync(incoming, { recursive: true, force: true });
  }
  folder.writeOrder(order);
}

async function receive(input: SandboxFile, path: string, contents: ByteReader): Promise<void> {
  const file = await create(path, input.executable ? 0o755 : 0o644).catch((cause: unknown) => {
    if (codeOf(cause) !== "EEXIST" && codeOf(cause) !== "ENOTDIR") throw cause;
    throw new SiteRefused(`the input ${input.path} has the name of another, or lies within one`, "job", { cause });
  });
  const sum = createHash("sha256");
  try {
    for await (const chunk of contents.bytes(input.bytes)) {
      sum.update(chunk);
      await file.writeFile(chunk);
    }
  } finally {
    await file.close();
  }
  if (sum.digest("hex") !== input.sha256) throw new SiteRefused(`the input ${input.path} has a wrong checksum`, "job");
}

async function create(path: string, mode: number): Promise<FileHandle> {
  mkdirSync(dirname(path), { recursive: true });
  return await open(path, "wx", mode);
}
