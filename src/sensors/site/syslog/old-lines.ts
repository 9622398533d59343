// Reads the lines of an old log: a file or standard input, packed by gzip or not, of any size.

import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { codeOf, InputError, messageOf } from "../../../base/errors.ts";
import { LineSplitter } from "../../logs/line-splitter.ts";

export const STANDARD_INPUT = "-";

const MAGIC_BYTES = 8;
const GZIP = "1f8b";
const REFUSED: readonly (readonly [string, string])[] = [
  ["fd377a585a", "it is packed by xz; pipe it in through xzcat"],
  ["425a68", "it is packed by bzip2; pipe it in through bzcat"],
  ["28b52ffd", "it is packed by zstd; pipe it in through zstdcat"],
  ["4c504b5348485248", "it is a systemd journal; pipe in journalctl --file FILE -o short-iso"],
];
const ENCODINGS: Readonly<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  EACCES: "permission denied",
  EISDIR: "it is a folder",
  Z_BUF_ERROR: "the gzip data ends too early",
  Z_DATA_ERROR: "the gzip data is damaged",
};

export const nameOf = (path: string): string => (path === STANDARD_INPUT ? "standard input" : path);

export function unreadableFile(path: string, error: unknown): InputError {
  return new InputError(`${nameOf(path)}: ${CAUSES[codeOf(error) ?? ""] ?? messageOf(error)}`);
}

export async function* oldLines(path: string): AsyncGenerator<string[]> {
  try {
    const { magic, bytes } = await peek(path === STANDARD_INPUT ? process.stdin : createReadStream(path));
    const refusal = REFUSED.find(([start]) => magic.startsWith(start));
    if (refusal) throw new Error(refusal[1]);
    // An error in either stream also ends the loop below.
    const plain = magic.startsWith(GZIP) ? pipeline(bytes, createGunzip(), () => {}) : bytes;
    const decoder = new TextDecoder(ENCODINGS[magic.slice(0, 4)]);
    const splitter = new LineSplitter();
    let lineEnd: string | undefined;
    for await (const chunk of plain) {
      const text = decoder.decode(chunk, { stream: true });
      lineEnd ??= lineEndOf(text);
      yield splitter.push(lineEnd === "\r" ? text.replaceAll("\r", "\n") : text);
    }
    yield splitter.end();
  } catch (error) {
    throw unreadableFile(path, error);
  }
}

/** Beside line feeds, a lone CR is part of a message, and must not begin a line that names another host. */
function lineEndOf(text: string): string | undefined {
  if (text.includes("\n")) return "\n";
  return /\r[^\r]/.test(text) ? "\r" : undefined;
}

/** The first bytes in hexadecimal, and the whole stream again. */
async function peek(stream: Readable): Promise<{ magic: string; bytes: Readable }> {
  const chunks: AsyncIterableIterator<Buffer> = stream[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < MAGIC_BYTES) {
    const { done, value } = await chunks.next();
    if (done) break;
    start = Buffer.concat([start, value]);
  }
  async function* all(): AsyncGenerator<Buffer> {
    yield start;
    yield* chunks;
  }
  return { magic: start.toString("hex", 0, MAGIC_BYTES), bytes: Readable.from(all()) };
}
