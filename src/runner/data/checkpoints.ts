// Carries a job's checkpoint files from one attempt to the next at the same site. It needs nothing of the earlier
// runner, whose node may have died: the porter that cleans up, or the next runner if that comes first, takes the whole
// work folder by one rename.

import { chmodSync, existsSync, lstatSync, mkdirSync, realpathSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import type { AttemptOrder } from "../../contracts/attempt.ts";
import { AttemptFolder } from "../attempt-folder.ts";
import { sumFile } from "../file-sum.ts";
import { findOutputs } from "../output-search.ts";
import { removeTree } from "../remove-tree.ts";
import { namesIn, placesBeside } from "./places.ts";

/** Before an attempt's folder is removed. A job that has succeeded needs its checkpoint no more. */
export function keepCheckpoint(folder: AttemptFolder): void {
  const found = started(folder);
  if (found === undefined) return;
  const store = storeOf(folder, found.order);
  if (found.hasSucceeded) {
    removeTree(store);
    return;
  }
  rescue(folder, found.order);
  const kept = join(store, String(numberOf(found.order)));
  const files = checkpointIn(kept, found.order);
  if (files.size === 0) {
    removeTree(kept);
    return;
  }
  removeFilesBut(new Set(files.values()), realpathSync(kept));
  for (const older of attemptsIn(store)) if (older < numberOf(found.order)) removeTree(join(store, String(older)));
}

/** Copies, so that an attempt which fails early loses nothing. Gives the attempt that they are from. */
export async function restoreCheckpoint(
  folder: AttemptFolder,
  order: AttemptOrder,
  signal: AbortSignal,
): Promise<number | undefined> {
  for (let number = 1; number < numberOf(order); number++) {
    const earlier = new AttemptFolder(join(dirname(folder.path), `${order.jobId}-${number}`));
    const isOwn = lstatSync(earlier.path, { throwIfNoEntry: false })?.uid === process.getuid?.();
    const found = isOwn ? started(earlier) : undefined;
    if (found && !found.hasSucceeded) rescue(earlier, found.order);
  }
  const store = storeOf(folder, order);
  for (const number of attemptsIn(store).filter((number) => number > (order.startsOverAfter ?? 0))) {
    const files = checkpointIn(join(store, String(number)), order);
    for (const [path, real] of files) await sumFile(real, { copyTo: join(folder.work, path), signal });
    if (files.size > 0) return number;
  }
  return undefined;
}

/** It differs once a checkpoint file has been written. Empty without any. */
export function checkpointState(work: string, order: AttemptOrder): string {
  const describe = ([path, real]: [string, string]): string => {
    const status = statSync(real, { throwIfNoEntry: false });
    return `${path} ${status?.size} ${status?.mtimeMs}`;
  };
  return [...checkpointIn(work, order)].map(describe).join("\n");
}

export function numberOf({ id }: Pick<AttemptOrder, "id">): number {
  return Number(id.slice(id.lastIndexOf("-") + 1));
}

/** An attempt with Checkpoint files whose payload has started. Before that its folder may hold half a copy. */
function started(folder: AttemptFolder): { order: AttemptOrder; hasSucceeded: boolean } | undefined {
  try {
    const order = folder.readOrder();
    const record = order?.payload.data?.checkpoint.length ? folder.readRecord() : undefined;
    if (!order || !record?.payloadStarted) return undefined;
    return { order, hasSucceeded: record.end?.kind === "exited" && record.end.exitCode === 0 };
  } catch {
    // The job has spoilt its own folder.
    return undefined;
  }
}

function rescue(folder: AttemptFolder, order: AttemptOrder): void {
  const store = storeOf(folder, order);
  if (!lstatSync(folder.work, { throwIfNoEntry: false })?.isDirectory()) return;
  mkdirSync(store, { recursive: true, mode: 0o700 });
  try {
    renameSync(folder.work, join(store, String(numberOf(order))));
  } catch (error) {
    if (!["ENOENT", "ENOTEMPTY", "EEXIST"].includes(codeOf(error) ?? "")) throw error;
  }
}

/** Links stay, since a checkpoint may be reached through one. A job may have closed its folders to its own account. */
function removeFilesBut(wanted: ReadonlySet<string>, path: string): void {
  const status = lstatSync(path, { throwIfNoEntry: false });
  if (status?.isFile() && !wanted.has(path)) rmSync(path, { force: true });
  if (!status?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of namesIn(path)) removeFilesBut(wanted, join(path, name));
}

function checkpointIn(folder: string, order: AttemptOrder): ReadonlyMap<string, string> {
  if (!existsSync(folder)) return new Map();
  return findOutputs(realpathSync(folder), order.payload.data?.checkpoint ?? [], Number.POSITIVE_INFINITY).files;
}

/** The job's id is taken from the attempt's, which is known to be a plain name. */
function storeOf(folder: AttemptFolder, { id }: AttemptOrder): string {
  return join(placesBeside(folder).checkpoints, id.slice(0, id.lastIndexOf("-")));
}

/** The latest first. */
export function attemptsIn(store: string): number[] {
  return namesIn(store)
    .map(Number)
    .filter(Number.isInteger)
    .sort((a, b) => b - a);
}
