// The text of `--ldif`: a file, a pipe such as <(drover info ldif), or standard input.

import { constants, openSync } from "node:fs";
import { stat } from "node:fs/promises";
import { Socket } from "node:net";
import { addAbortSignal, type Readable } from "node:stream";
import { loadTypedFile, typedText } from "../../base/text-file.ts";
import { MAX_LDIF_BYTES } from "../../info/ldif/read.ts";

export async function loadLdif(path: string, signal: AbortSignal): Promise<string> {
  const pipe = path === "-" || path === "/dev/stdin" ? process.stdin : await openIfPipe(path);
  if (!pipe) return await loadTypedFile(path, MAX_LDIF_BYTES);
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of addAbortSignal(signal, pipe)) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > MAX_LDIF_BYTES) break;
  }
  return typedText(path, Buffer.concat(chunks), MAX_LDIF_BYTES);
}

/** As a socket, since a read that blocks could not be given up at the timeout. */
async function openIfPipe(path: string): Promise<Readable | undefined> {
  const status = await stat(path).catch(() => undefined);
  if (!status?.isFIFO()) return undefined;
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}
