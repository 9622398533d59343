// The files on this machine that `drover data stage` is given, named as they would be in a job's folder.

import { readdir, realpath, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { codeOf, InputError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { FILE_CAUSES } from "../../base/text-file.ts";
import { JOB_LIMITS, sandboxPath } from "../../contracts/job-spec.ts";
import { CACHED_FROM_BYTES } from "../../contracts/site-data.ts";
import { sumFile } from "../../runner/file-sum.ts";
import type { LocalFile } from "../jdl/gather-inputs.ts";

interface Found {
  readonly path: string;
  readonly localPath: string;
  readonly bytes: number;
}

/** `small` counts those that would travel with a job anyway. */
export async function findLargeFiles(paths: readonly string[]): Promise<{ large: LocalFile[]; small: number }> {
  const found: Found[] = [];
  for (const path of paths) await collect(path, basename(resolve(path)), [], found);
  const large: LocalFile[] = [];
  for (const { path, localPath } of found.filter(({ bytes }) => bytes >= CACHED_FROM_BYTES)) {
    large.push({ path, localPath, ...(await sumFile(localPath).catch((error) => unreadable(localPath, error))) });
  }
  return { large, small: found.length - large.length };
}

/** Links are followed, as for InputSandbox. */
async function collect(typed: string, path: string, above: readonly string[], found: Found[]): Promise<void> {
  const failed = (error: unknown): never => unreadable(typed, error);
  const localPath = await realpath(typed).catch(failed);
  const status = await stat(localPath).catch(failed);
  if (!sandboxPath.safeParse(path).success) failed("its name is empty, too long, or has a control character");
  if (status.isFile()) {
    if (found.push({ path, localPath, bytes: status.size }) <= JOB_LIMITS.files) return;
    throw new InputError(`more than ${JOB_LIMITS.files} files; pack them into an archive`);
  }
  if (!status.isDirectory()) failed("it is neither a file nor a folder");
  if (above.includes(localPath)) failed("it leads back to a folder that holds it");
  for (const name of (await readdir(localPath).catch(failed)).sort()) {
    await collect(join(typed, name), `${path}/${name}`, [...above, localPath], found);
  }
}

function unreadable(path: string, error: unknown): never {
  throw new InputError(`${oneLine(path)}: ${FILE_CAUSES[codeOf(error) ?? ""] ?? messageOf(error)}`);
}
