// Many files of attempts in one stream. Each has a line of JSON, with its size or why it cannot be had, then its bytes.

import { Readable } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import * as z from "zod";
import { DroverError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { WantedFile } from "../../contracts/attempt.ts";
import { ByteReader } from "./porter/byte-reader.ts";

const heading = z.union([z.object({ bytes: z.int().min(0) }), z.object({ error: z.string() })]);
const MAX_HEADING_BYTES = 16_384;
const END_GRACE_MS = 1000;
/** Rather than read more than this of a file that is not wanted after all, the bundle is given up. */
const MOST_PASSED_OVER = 16 << 20;

export interface Content {
  readonly bytes: number;
  readonly stream: Readable;
}

/** `open` gives undefined for an empty file. */
export function bundle(wanted: readonly WantedFile[], open: (file: WantedFile) => Content | undefined): Readable {
  const line = (fields: z.infer<typeof heading>): Buffer => Buffer.from(`${JSON.stringify(fields)}\n`);
  async function* parts(): AsyncGenerator<Buffer> {
    for (const file of wanted) {
      let content: Content | undefined;
      try {
        content = open(file);
      } catch (error) {
        yield line({ error: oneLine(messageOf(error), 2000) });
        continue;
      }
      yield line({ bytes: content?.bytes ?? 0 });
      if (content) yield* whole(content);
    }
  }
  return Readable.from(parts(), { objectMode: false });
}

async function* whole({ bytes, stream }: Content): AsyncGenerator<Buffer> {
  let length = 0;
  for await (const chunk of stream) {
    length += chunk.length;
    yield chunk;
  }
  if (length !== bytes) throw new DroverError("a file has shrunk while it was read");
}

export type BundledFile =
  | { readonly error: string }
  | { readonly error?: undefined; readonly bytes: number; readonly chunks: AsyncIterable<Buffer> };

export class BundleReader {
  private readonly reader: ByteReader;
  private unread = 0;

  constructor(source: Readable) {
    this.reader = new ByteReader(source[Symbol.asyncIterator]());
  }

  /** What was left of the one before is passed over. Throws if no further file can be had. */
  async next(): Promise<BundledFile> {
    if (this.unread > MOST_PASSED_OVER) throw new DroverError("a large file before it was not taken");
    for await (const _ of this.rest());
    const line = await this.reader.line(MAX_HEADING_BYTES);
    if (line === undefined) throw new DroverError("the transfer broke off");
    const found = heading.parse(JSON.parse(line));
    if ("error" in found) return found;
    this.unread = found.bytes;
    return { bytes: found.bytes, chunks: this.rest() };
  }

  /** Lets the sender finish by itself, which it does at once. */
  async end(): Promise<void> {
    if (this.unread > 0) return;
    const ended = this.reader.line(MAX_HEADING_BYTES).catch(() => {});
    await Promise.race([ended, pause(END_GRACE_MS, undefined, { ref: false })]);
  }

  private async *rest(): AsyncGenerator<Buffer> {
    for await (const chunk of this.reader.bytes(this.unread)) {
      this.unread -= chunk.length;
      yield chunk;
    }
  }
}
