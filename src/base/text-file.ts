// Reads a file that a person typed, however their editor saved it.

import { closeSync, openSync, readSync } from "node:fs";
import { codeOf, InputError, messageOf } from "./errors.ts";
import { formatSize } from "./units.ts";

export const FILE_CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "no such file",
  EACCES: "permission denied",
  EISDIR: "is a directory, not a file",
};

/** The text, with \n line ends and no byte order mark. UTF-8, UTF-16 with a mark, else Latin-1. */
export function readTypedFile(path: string, maxBytes: number): string {
  return typedText(path, readAtMost(path, maxBytes + 1), maxBytes);
}

/** The same for a daemon, which must not stand still while a file server does. Only a plain file is read. */
export async function loadTypedFile(path: string, maxBytes: number): Promise<string> {
  // Loaded here, since every command would otherwise pay for them as it starts.
  const { createReadStream, promises } = await import("node:fs");
  const chunks: Buffer[] = [];
  try {
    const status = await promises.stat(path);
    if (!status.isFile() && !status.isDirectory()) throw new Error("is not a plain file");
    for await (const chunk of createReadStream(path, { end: maxBytes })) chunks.push(chunk);
  } catch (error) {
    throw unreadable(path, error);
  }
  return typedText(path, Buffer.concat(chunks), maxBytes);
}

function unreadable(path: string, cause: unknown): InputError {
  return new InputError(`${path}: ${FILE_CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause)}`, { cause });
}

/** For bytes that came through a pipe. */
export function typedText(path: string, bytes: Buffer, maxBytes: number): string {
  if (bytes.length > maxBytes) throw new InputError(`${path}: larger than the limit of ${formatSize(maxBytes)}`);
  // Text pasted from a web page has no-break spaces, which nobody can see.
  return decode(bytes).replace(/\r\n?/g, "\n").replaceAll("\u00a0", " ");
}

// Not by the file's size, which a pipe or a device does not have.
function readAtMost(path: string, limit: number): Buffer {
  const buffer = Buffer.allocUnsafe(limit);
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    let length = 0;
    for (let got = -1; got !== 0 && length < limit; length += got) {
      got = readSync(file, buffer, length, limit - length, null);
    }
    return buffer.subarray(0, length);
  } catch (error) {
    throw unreadable(path, error);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function decode(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder("utf-16be").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return bytes.toString("latin1");
  }
}
