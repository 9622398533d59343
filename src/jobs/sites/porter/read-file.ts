// Opens a job's log or output to be sent. A job can leave links and pipes in its folder; neither is followed out of it.

import { closeSync, constants, createReadStream, fstatSync, openSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";
import type { Readable } from "node:stream";
import { codeOf } from "../../../base/errors.ts";
import type { LogStream } from "../../../contracts/attempt.ts";
import type { AttemptFolder } from "../../../runner/attempt-folder.ts";
import { SiteRefused } from "../job-site.ts";

export interface Content {
  readonly bytes: number;
  readonly stream: Readable;
}

/** Undefined if there is nothing from that byte on. */
export function openLog(folder: AttemptFolder, stream: LogStream, offset: number): Content | undefined {
  try {
    return openWithin(realpathSync(folder.path), stream, offset);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

export function openOutput(folder: AttemptFolder, path: string): Content | undefined {
  const isOutput = folder.readRecord()?.outputs.some((output) => output.path === path);
  if (!isOutput) throw new SiteRefused(`${path} is not among the job's outputs at the site`, "job");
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
