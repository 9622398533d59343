// The bytes of a file, or of all that a server says when it is dialled. What is gzipped is unpacked.

import { createReadStream } from "node:fs";
import { connect } from "node:net";
import { addAbortSignal, pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { parseEndpoint } from "../../../base/config-values.ts";

const GZIP_MAGIC = 0x1f;

export function isFile(source: string): boolean {
  return parseEndpoint(source) === undefined;
}

export async function* bytesOf(source: string, signal: AbortSignal): AsyncGenerator<Buffer> {
  const endpoint = parseEndpoint(source);
  const stream = addAbortSignal(signal, endpoint ? connect(endpoint) : createReadStream(source));
  try {
    const chunks: AsyncIterableIterator<Buffer> = stream[Symbol.asyncIterator]();
    const first = await chunks.next();
    if (first.done) return;
    const all = (async function* () {
      yield first.value;
      yield* chunks;
    })();
    // A fault reaches the reader through the last stream of the pipeline.
    yield* first.value[0] === GZIP_MAGIC ? pipeline(Readable.from(all), createGunzip(), () => {}) : all;
  } finally {
    stream.destroy();
  }
}
