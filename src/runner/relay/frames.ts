// The frames of a multiplexer: a type (1 byte), a channel (4), a length (4), and that many bytes.

import { DroverError } from "../../base/errors.ts";

export const FRAME = {
  /** Shows that the sender lives. */
  beat: 1,
  /** Asks for a channel, by a name. */
  open: 2,
  /** Says why that takes a while. */
  wait: 3,
  accept: 4,
  data: 5,
  /** Allows so many more bytes of data. */
  credit: 6,
  end: 7,
  /** Breaks or refuses the channel, perhaps with a reason. */
  reset: 8,
} as const;

export const MAX_DATA_BYTES = 256 << 10;
export const MAX_TEXT_BYTES = 4 << 10;
const HEADER_BYTES = 9;
const TYPES: readonly number[] = Object.values(FRAME);
const NOTHING = Buffer.alloc(0);

export function frameHeader(type: number, channel: number, length: number): Buffer {
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt8(type, 0);
  header.writeUInt32BE(channel, 1);
  header.writeUInt32BE(length, 5);
  return header;
}

/** Data is handed on in the pieces in which it comes, so that none is copied. Any other frame is handed on whole. */
export class FrameReader {
  private held: Buffer = NOTHING;
  private dataLeft = 0;
  private dataChannel = 0;

  constructor(private readonly onFrame: (type: number, channel: number, payload: Buffer) => void) {}

  /** Throws for what is no frame. */
  take(chunk: Buffer): void {
    let rest = this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk;
    for (let used = this.next(rest); used > 0; used = this.next(rest)) rest = rest.subarray(used);
    this.held = rest;
  }

  /** Gives the number of bytes that it has used. */
  private next(bytes: Buffer): number {
    if (this.dataLeft > 0) {
      const piece = bytes.subarray(0, this.dataLeft);
      this.dataLeft -= piece.length;
      if (piece.length > 0) this.onFrame(FRAME.data, this.dataChannel, piece);
      return piece.length;
    }
    if (bytes.length < HEADER_BYTES) return 0;
    const [type, channel, length] = [bytes.readUInt8(0), bytes.readUInt32BE(1), bytes.readUInt32BE(5)];
    if (!TYPES.includes(type) || length > (type === FRAME.data ? MAX_DATA_BYTES : MAX_TEXT_BYTES)) {
      throw new DroverError("it carries something other than Drover's frames");
    }
    if (type === FRAME.data) {
      this.dataLeft = length;
      this.dataChannel = channel;
      return HEADER_BYTES;
    }
    if (bytes.length < HEADER_BYTES + length) return 0;
    this.onFrame(type, channel, bytes.subarray(HEADER_BYTES, HEADER_BYTES + length));
    return HEADER_BYTES + length;
  }
}
