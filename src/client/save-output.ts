// Puts a file of an output sandbox into a folder: whole, checked against its sum, inside that folder, and over nothing.

import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, lstatSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { DroverError } from "../base/errors.ts";
import { makeFolders } from "../base/files.ts";
import { oneLine } from "../base/text.ts";
import { type SandboxFile, sandboxPath } from "../contracts/job-spec.ts";

export interface SavedOutput {
  readonly path: string;
  /** Where the file went that had this name and other content. */
  readonly movedAside?: string;
}

/** `read` is not called for a file that is there already. */
export async function saveOutput(
  dir: string,
  file: SandboxFile,
  read: () => AsyncIterable<Buffer>,
  onBytes: (bytes: number) => void,
): Promise<SavedOutput> {
  const path = makeRoom(dir, file.path);
  const earlier = entryAt(path);
  if (earlier?.isFile() && earlier.size === file.bytes && (await sumOf(path)) === file.sha256) return { path };

  const draft = join(dirname(path), `.drover-${process.pid}.part`);
  try {
    rmSync(draft, { force: true });
    const sink = createWriteStream(draft, { flags: "wx", mode: file.executable ? 0o777 : 0o666 });
    // Else it might be made only after it has been removed.
    await new Promise((resolve, reject) => sink.once("open", resolve).once("error", reject));
    await pipeline(checked(read(), file, onBytes), sink);
    const movedAside = entryAt(path) && moveAside(path);
    renameSync(draft, path);
    return { path, movedAside };
  } finally {
    rmSync(draft, { force: true });
  }
}

const entryAt = (path: string) => lstatSync(path, { throwIfNoEntry: false });

/** Makes the folders on the way, and follows no link below `dir`. */
function makeRoom(dir: string, path: string): string {
  if (!sandboxPath.safeParse(path).success) throw new DroverError(`"${oneLine(path)}" would lead out of ${dir}`);
  makeFolders(dir);
  let folder = dir;
  for (const name of path.split("/").slice(0, -1)) {
    folder = join(folder, name);
    const entry = entryAt(folder);
    if (entry === undefined) mkdirSync(folder);
    else if (!entry.isDirectory()) throw new DroverError(`${folder} is in the way of ${path}: it is a file or a link`);
  }
  return join(dir, path);
}

async function* checked(content: AsyncIterable<Buffer>, file: SandboxFile, onBytes: (bytes: number) => void) {
  const sum = createHash("sha256");
  let bytes = 0;
  for await (const chunk of content) {
    bytes += chunk.length;
    if (bytes > file.bytes) break;
    sum.update(chunk);
    onBytes(bytes);
    yield chunk;
  }
  if (bytes === file.bytes && sum.digest("hex") === file.sha256) return;
  throw new DroverError(`${file.path} has arrived damaged: it does not have the checksum that the job recorded`);
}

async function sumOf(path: string): Promise<string> {
  const sum = createHash("sha256");
  for await (const chunk of createReadStream(path)) sum.update(chunk);
  return sum.digest("hex");
}

/** As `cp --backup=numbered` names it. */
function moveAside(path: string): string {
  for (let number = 1; ; number++) {
    const aside = `${path}.~${number}~`;
    if (entryAt(aside)) continue;
    renameSync(path, aside);
    return aside;
  }
}
