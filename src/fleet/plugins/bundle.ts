// A plugin's folder as one run of bytes: a line of JSON that lists the files, then their contents.
// It holds no times, owners or modes beyond "executable", so the same content always has the same hash.

import { createHash } from "node:crypto";
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";

export const MAX_BUNDLE_BYTES = 16 << 20;
export const MAX_FILES = 1000;
const MAX_PATH_BYTES = 200;
const FORMAT = "drover-plugin-1";
const LEFT_OUT =
  /^(\.git|\.hg|\.svn|__pycache__|\.(mypy|ruff|pytest)_cache|\.cache|\.DS_Store|.*\.pyc|\..*\.sw[op]|.*~)$/;

export interface BundledFile {
  readonly path: string;
  readonly executable: boolean;
  readonly content: Buffer;
}

const header = z.object({
  format: z.literal(FORMAT),
  files: z.array(z.object({ path: z.string(), executable: z.boolean(), bytes: z.number().int().min(0) })),
});

export function hashOf(bundle: Buffer): string {
  return createHash("sha256").update(bundle).digest("hex");
}

export function bundleOf(files: readonly BundledFile[]): Buffer {
  const sorted = files.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  const listed = sorted.map(({ path, executable, content }) => ({ path, executable, bytes: content.length }));
  const line = `${JSON.stringify({ format: FORMAT, files: listed })}\n`;
  return Buffer.concat([Buffer.from(line), ...sorted.map(({ content }) => content)]);
}

/** Its files, but for caches and version control. */
export function filesInFolder(dir: string): BundledFile[] {
  const files: BundledFile[] = [];
  let bytes = 0;
  const refuse = (path: string, cause: string): never => {
    throw new InputError(`${oneLine(join(dir, path))}: ${cause}`);
  };
  const visit = (folder: string): void => {
    for (const name of readdirSync(join(dir, folder)).filter((entry) => !LEFT_OUT.test(entry))) {
      const path = join(folder, name);
      const fault = whyBadPath(path);
      if (fault !== undefined) refuse(path, fault);
      const status = lstatSync(join(dir, path));
      if (status.isDirectory()) {
        visit(path);
        continue;
      }
      if (status.isSymbolicLink()) refuse(path, "a plugin may hold no links; copy the file in its place");
      if (!status.isFile()) refuse(path, "a plugin may hold only files and folders");
      bytes += status.size;
      if (bytes > MAX_BUNDLE_BYTES) refuse(path, `with it the plugin has more than ${formatSize(MAX_BUNDLE_BYTES)}`);
      if (files.length === MAX_FILES) refuse(path, `with it the plugin has more than ${MAX_FILES} files`);
      files.push({ path, executable: (status.mode & 0o100) !== 0, content: readFileSync(join(dir, path)) });
    }
  };
  visit("");
  return files;
}

/** Throws for anything that `filesInFolder` and `bundleOf` would not have made. */
export function filesInBundle(bundle: Buffer): BundledFile[] {
  const refuse = (cause: string): never => {
    throw new InputError(`the plugin's bundle cannot be used: ${cause}`);
  };
  const start = bundle.indexOf("\n") + 1;
  const listed = readHeader(bundle.subarray(0, start)) ?? refuse("its list of files cannot be read");
  if (listed.length > MAX_FILES) refuse(`it has more than ${MAX_FILES} files`);
  if (bundle.length - start > MAX_BUNDLE_BYTES) refuse(`it has more than ${formatSize(MAX_BUNDLE_BYTES)}`);

  const folders = new Set(listed.flatMap(({ path }) => foldersAbove(path.slice(0, MAX_PATH_BYTES))));
  const seen = new Set<string>();
  let offset = start;
  const files = listed.map(({ path, executable, bytes }) => {
    const fault = seen.has(path) || folders.has(path) ? "it is listed twice" : whyBadPath(path);
    if (fault !== undefined) refuse(`${oneLine(path, 80)}: ${fault}`);
    seen.add(path);
    offset += bytes;
    return { path, executable, content: bundle.subarray(offset - bytes, offset) };
  });
  if (!bundleOf(files).equals(bundle)) refuse("its content does not match its list of files");
  return files;
}

/** Into a new folder that all may read and only this user may change, whatever the umask. */
export function writeFolder(dir: string, files: readonly BundledFile[]): void {
  for (const folder of ["", ...new Set(files.flatMap(({ path }) => foldersAbove(path)))]) {
    mkdirSync(join(dir, folder), 0o755);
    chmodSync(join(dir, folder), 0o755);
  }
  for (const { path, executable, content } of files) {
    writeFileSync(join(dir, path), content, { flag: "wx", mode: 0o600 });
    chmodSync(join(dir, path), executable ? 0o755 : 0o644);
  }
}

function readHeader(line: Buffer): z.infer<typeof header>["files"] | undefined {
  try {
    return header.parse(JSON.parse(line.toString())).files;
  } catch {
    return undefined;
  }
}

function whyBadPath(path: string): string | undefined {
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) return `a path in a plugin may have ${MAX_PATH_BYTES} bytes`;
  if (/[\p{Cc}\p{Cs}\ufffd]/u.test(path)) return "its name is not printable UTF-8";
  const names = path.split("/");
  if (names.some((name) => ["", ".", ".."].includes(name))) return "it is not a plain path within the folder";
  return names.some((name) => LEFT_OUT.test(name)) ? "it is a cache, or belongs to version control" : undefined;
}

/** The outermost first. */
function foldersAbove(path: string): string[] {
  const names = path.split("/").slice(0, -1);
  return names.map((_, index) => names.slice(0, index + 1).join("/"));
}
