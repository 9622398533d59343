// Reads the header lines of a frame from its bytes. A head reads a million of them a minute.

import { CREATOR_KINDS, type CreatorKind } from "../contracts/envelope.ts";

export interface MessageHeader {
  readonly length: number;
  readonly time: number;
  readonly sequence: number;
  readonly creator: CreatorKind;
  readonly type: string;
}

/** `CREATOR TYPE`, as bytes and as text. */
interface Label extends Pick<MessageHeader, "creator" | "type"> {
  readonly bytes: Uint8Array;
}

export const NEWLINE = 10;
const SPACE = 32;
const ZERO = 48;
const VERSION = "1 ";
const INCARNATION = /^[0-9a-z]{1,32}$/;
const LABEL = /^([a-z]+) [!-~]{1,100}$/;
const LONGEST_TEXT = 128;
const MAX_LABELS = 1000;

/** By the hash of their bytes. So a type is the same string each time, which is quick to look up and to compare. */
const labels = new Map<number, Label>();

export class HeaderReader {
  offset = 0;

  constructor(private readonly frame: Buffer) {}

  /** The frame's own header. Undefined if it is not one. */
  incarnation(): string | undefined {
    const { frame } = this;
    const end = frame.indexOf(NEWLINE);
    if (end < 0 || end > LONGEST_TEXT || frame.toString("latin1", 0, VERSION.length) !== VERSION) return undefined;
    this.offset = end + 1;
    const text = frame.toString("latin1", VERSION.length, end);
    return INCARNATION.test(text) ? text : undefined;
  }

  /** Undefined if it is broken. */
  message(): MessageHeader | undefined {
    const length = this.number(9);
    const time = this.number(15);
    const sequence = this.number(15);
    const label = Number.isNaN(length + time + sequence) ? undefined : this.label();
    return label && { length, time, sequence, creator: label.creator, type: label.type };
  }

  /** With the space after it; else NaN. */
  private number(mostDigits: number): number {
    const { frame, offset: start } = this;
    let value = 0;
    let at = start;
    for (; frame[at] !== SPACE; at++) {
      const digit = (frame[at] ?? 0) - ZERO;
      if (digit < 0 || digit > 9 || at - start >= mostDigits) return Number.NaN;
      value = 10 * value + digit;
    }
    this.offset = at + 1;
    return at > start ? value : Number.NaN;
  }

  private label(): Label | undefined {
    const { frame, offset: start } = this;
    let hash = 0;
    let end = start;
    for (; frame[end] !== NEWLINE; end++) {
      if (end >= frame.length || end - start > LONGEST_TEXT) return undefined;
      hash = (Math.imul(hash, 31) + (frame[end] ?? 0)) & 0x3fff_ffff;
    }
    this.offset = end + 1;
    const known = labels.get(hash);
    if (known && holds(frame, start, end, known.bytes)) return known;
    const label = parseLabel(frame.subarray(start, end));
    if (labels.size >= MAX_LABELS) labels.clear();
    if (label) labels.set(hash, label);
    return label;
  }
}

function holds(frame: Buffer, start: number, end: number, bytes: Uint8Array): boolean {
  if (end - start !== bytes.length) return false;
  for (let at = 0; at < bytes.length; at++) if (frame[start + at] !== bytes[at]) return false;
  return true;
}

function parseLabel(bytes: Buffer): Label | undefined {
  const kind = LABEL.exec(bytes.toString("latin1"))?.[1];
  const creator = CREATOR_KINDS.find((known) => known === kind);
  return creator && { bytes: Uint8Array.from(bytes), creator, type: bytes.toString("latin1", creator.length + 1) };
}
