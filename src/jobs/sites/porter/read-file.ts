// Opens a job's log or output to be sent. A job can leave links and pipes in its folder; neither is followed out of it.

import { closeSync, constants, createReadStream, fstatSync, openSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import type { Readable } from "node:stream";
import { codeOf } from "../../../base/errors.ts";
import type { KeptStream, WantedFile } from "../../../contracts/attempt.ts";
import type { AttemptFolder } from "../../../runner/attempt-folder.ts";
import { bundle, type Content } from "../file-bundle.ts";
import { SiteRefused } from "../job-site.ts";
import type { Workdir } from "./workdir.ts";

export function openFiles(workdir: Workdir, files: readonly WantedFile[]): Readable {
  // An attempt's files come one after another, and its record may list thousands.
  let last: { readonly id: string; readonly outputs: ReadonlySet<string> } | undefined;
  return bundle(files, (file) => {
    const folder = workdir.folder(file.id);
    if ("stream" in file) return openLog(folder, file.stream, 0);
    if (last?.id !== file.id) last = { id: file.id, outputs: outputsOf(folder) };
    return openOutput(folder, file.path, last.outputs);
  });
}

function outputsOf(folder: AttemptFolder): ReadonlySet<string> {
  return new Set(folder.readRecord()?.outputs.map(({ path }) => path));
}

/** Undefined if there is nothing from that byte on. */
export function openLog(folder: AttemptFolder, stream: KeptStream, offset: number): Content | undefined {
  try {
    return openWithin(realpathSync(folder.path), stream, offset);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

export function openOutput(folder: AttemptFolder, path: string, outputs = outputsOf(folder)): Content | undefined {
  if (!outputs.has(path)) throw new SiteRefused(`${path} is not among the job's outputs at the site`, "job");
  try {
    return openWithin(join(realpathSync(folder.path), "work"), path, 0);
  } catch (cause) {
    if (!["ENOENT", "ENOTDIR", "ELOOP", "EACCES"].includes(codeOf(cause) ?? "")) throw cause;
    throw new SiteRefused(`the output ${path} is gone from the site, or cannot be read`, "job", { cause });
  }
}

function openWithin(root: string, path: string, offset: number): Content | undefined {
  const target = realpathSync(join(root, path));
  if (!target.startsWith(root + sep)) throw new SiteRefused(`${path} leads out of the job's folder`, "job");
  const fd = openSync(target, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const status = fstatSync(fd);
  const bytes = status.size - offset;
  if (status.isFile() && bytes > 0) {
    return { bytes, stream: createReadStream(target, { fd, start: offset, end: status.size - 1 }) };
  }
  closeSync(fd);
  if (!status.isFile()) throw new SiteRefused(`${path} is not a file`, "job");
  return undefined;
}
