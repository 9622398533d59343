// A console's frames, for Node and for browsers. Over a WebSocket each is one binary message.
//
//     0, JSON                       a message of console.ts
//     1|2|3, offset (float64), ...  bytes of stdout, stderr or stdin. The first two share one count of bytes

import { DroverError } from "../base/errors.ts";
import type { BrokerMessage, ClientMessage, RunnerMessage } from "./console.ts";

export const CONSOLE_LIMITS = {
  /** Of the bytes in one frame. */
  chunkBytes: 256 << 10,
  frameBytes: 257 << 10,
  /** Input that the job has not taken. */
  inputBytes: 1 << 20,
  /** Unread output at which the job is held: with nobody attached, with a pipe, with a terminal. */
  spoolBytes: 16 << 20,
  pipeWindowBytes: 4 << 20,
  terminalWindowBytes: 512 << 10,
  /** Output that has been read, and is shown again to a client that asks. */
  recallBytes: 64 << 10,
  beatMs: 2000,
} as const;

const STREAMS = ["stdout", "stderr", "stdin"] as const;
const MESSAGE = 0;
const HEAD_BYTES = 9;

export interface Piece {
  readonly stream: (typeof STREAMS)[number];
  readonly offset: number;
  readonly bytes: Uint8Array;
}

export class BadFrame extends DroverError {}

export function encodeMessage(message: BrokerMessage | ClientMessage | RunnerMessage): Uint8Array {
  return new TextEncoder().encode(`\0${JSON.stringify(message)}`);
}

/** What goes before a piece's bytes. */
export function headOf({ stream, offset }: Piece): Uint8Array {
  const head = new Uint8Array(HEAD_BYTES);
  head[0] = STREAMS.indexOf(stream) + 1;
  new DataView(head.buffer).setFloat64(1, offset);
  return head;
}

export function encodePiece(piece: Piece): Uint8Array {
  const frame = new Uint8Array(HEAD_BYTES + piece.bytes.length);
  frame.set(headOf(piece));
  frame.set(piece.bytes, HEAD_BYTES);
  return frame;
}

export function isMessage(frame: Uint8Array): boolean {
  return frame[0] === MESSAGE;
}

export function decodeMessage(frame: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(frame.subarray(1)));
  } catch (cause) {
    throw new BadFrame("a console's message is not JSON", { cause });
  }
}

export function decodePiece(frame: Uint8Array): Piece {
  const stream = STREAMS[(frame[0] ?? 0) - 1];
  if (stream === undefined || frame.length < HEAD_BYTES) throw new BadFrame("a console's frame is of no known kind");
  const offset = new DataView(frame.buffer, frame.byteOffset).getFloat64(1);
  if (!Number.isSafeInteger(offset) || offset < 0) throw new BadFrame("a console's frame has no valid offset");
  return { stream, offset, bytes: frame.subarray(HEAD_BYTES) };
}

/** What a piece holds from that offset on. */
export function pieceFrom(piece: Piece, offset: number): Piece {
  if (offset <= piece.offset) return piece;
  return { stream: piece.stream, offset, bytes: piece.bytes.subarray(offset - piece.offset) };
}

export function endOf({ offset, bytes }: Piece): number {
  return offset + bytes.length;
}
