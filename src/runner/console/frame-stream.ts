// A console's frames on a stream of bytes, each after its length: on a channel, and in the file that outlives the job.

import type { Writable } from "node:stream";
import { BadFrame, CONSOLE_LIMITS } from "../../contracts/console-frames.ts";

const LENGTH_BYTES = 4;

/** One frame, of these parts. */
export function framed(...parts: readonly Uint8Array[]): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(LENGTH_BYTES), ...parts]);
  bytes.writeUInt32BE(bytes.length - LENGTH_BYTES);
  return bytes;
}

export function writeFrame(channel: Writable, ...parts: readonly Uint8Array[]): void {
  if (channel.writable) channel.write(framed(...parts));
}

export class FrameSplitter {
  private chunks: Buffer[] = [];
  private held = 0;
  private wanted = LENGTH_BYTES;

  /** Gives the frames that this chunk completes. */
  push(chunk: Buffer): Buffer[] {
    this.chunks.push(chunk);
    this.held += chunk.length;
    if (this.held < this.wanted) return [];
    let rest = this.chunks.length === 1 ? chunk : Buffer.concat(this.chunks);
    const frames: Buffer[] = [];
    for (;;) {
      const length = rest.length < LENGTH_BYTES ? 0 : rest.readUInt32BE();
      if (length > CONSOLE_LIMITS.frameBytes) throw new BadFrame("a console's frame is too long");
      this.wanted = LENGTH_BYTES + length;
      if (rest.length < this.wanted) break;
      frames.push(rest.subarray(LENGTH_BYTES, this.wanted));
      rest = rest.subarray(this.wanted);
    }
    this.chunks = rest.length > 0 ? [rest] : [];
    this.held = rest.length;
    return frames;
  }
}
