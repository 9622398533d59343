// Where an account's data lies at a site, in WORKDIR/.drover-UID/:
//
//     cache/SUM, cache/SUM.json    a large input, with its name and whether it is staged
//     outputs/NAME/                `content` is what SiteOutput left, and `about.json` its size and origin
//     checkpoints/JOB/NUMBER/      the checkpoint files of that attempt

import { lstatSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import type { AttemptFolder } from "../attempt-folder.ts";

export type DataPlaces = Readonly<Record<"cache" | "outputs" | "checkpoints", string>>;

export function placesIn(workdir: string): DataPlaces {
  const own = join(workdir, `.drover-${process.getuid?.()}`);
  return { cache: join(own, "cache"), outputs: join(own, "outputs"), checkpoints: join(own, "checkpoints") };
}

export function placesBeside(folder: AttemptFolder): DataPlaces {
  return placesIn(dirname(folder.path));
}

/** None for a folder that is not there, since sites purge. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw error;
  }
}

/** The plain files at or below a path. Links are not followed. */
export function* filesAt(path: string): Generator<{ path: string; bytes: number; mode: number }> {
  const status = lstatSync(path, { throwIfNoEntry: false });
  if (status?.isFile()) yield { path, bytes: status.size, mode: status.mode };
  if (status?.isDirectory()) for (const name of namesIn(path)) yield* filesAt(join(path, name));
}

export function sizeAt(path: string): number {
  let total = 0;
  for (const { bytes } of filesAt(path)) total += bytes;
  return total;
}
