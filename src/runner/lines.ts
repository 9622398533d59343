// Reads a stream line by line, without holding more than a bound.

import type { Readable } from "node:stream";

/** A longer line destroys the stream. */
export function onLines(stream: Readable, maxBytes: number, take: (line: string) => void): void {
  let held: Buffer[] = [];
  let heldBytes = 0;
  stream.on("data", (chunk: Buffer) => {
    for (let start = 0; start < chunk.length && !stream.destroyed; ) {
      const end = chunk.indexOf("\n", start);
      const piece = chunk.subarray(start, end < 0 ? undefined : end);
      held.push(piece);
      heldBytes += piece.length;
      if (heldBytes > maxBytes) stream.destroy();
      if (end < 0 || stream.destroyed) return;
      const line = Buffer.concat(held).toString();
      [held, heldBytes, start] = [[], 0, end + 1];
      take(line);
    }
  });
}
