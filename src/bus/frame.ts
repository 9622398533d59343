// Envelopes as bytes. A frame is what one run of an agent sends at once:
//
//     1 INCARNATION\n                                      the format's version
//     LENGTH TIME SEQUENCE CREATOR TYPE\nPAYLOAD\n         for each message; LENGTH counts the bytes of the JSON payload
//
// It holds no sender: that is whoever the transport authenticated.

import type { Envelope } from "../contracts/envelope.ts";
import type { TypeRegistry } from "../contracts/registry.ts";
import { HeaderReader, NEWLINE } from "./header-reader.ts";
import { type Delivery, MAX_FRAME_BYTES } from "./transport.ts";

export const MAX_PAYLOAD_BYTES = 256 * 1024;

export type DropCause = "malformed" | "oversized" | "unregistered" | "forbidden" | "duplicate" | "flood";
export type OnDrop = (cause: DropCause, detail: string) => void;

const HEADER_ROOM = 256;

/** As few frames as hold the envelopes, which all come from one incarnation. */
export function encodeFrames(envelopes: readonly Envelope[], onDrop: OnDrop): Buffer[] {
  const frames: Buffer[] = [];
  const header = `1 ${envelopes[0]?.incarnation}\n`;
  let body = "";
  let bytes = 0;
  for (const { type, time, sequence, creator, payload } of envelopes) {
    const json = JSON.stringify(payload);
    const length = Buffer.byteLength(json);
    if (length > MAX_PAYLOAD_BYTES) {
      onDrop("oversized", `${type} has ${length} bytes (limit ${MAX_PAYLOAD_BYTES})`);
      continue;
    }
    if (bytes + length + 2 * HEADER_ROOM > MAX_FRAME_BYTES) {
      frames.push(Buffer.from(header + body));
      body = "";
      bytes = 0;
    }
    body += `${length} ${time} ${sequence} ${creator} ${type}\n${json}\n`;
    bytes += length + HEADER_ROOM;
  }
  if (body !== "") frames.push(Buffer.from(header + body));
  return frames;
}

/** The valid messages of a frame. A bad payload costs only its own message; a bad header costs the rest. */
export function decodeFrame(delivery: Delivery, types: TypeRegistry, onDrop: OnDrop): Envelope[] {
  const { sender, replayed } = delivery;
  const frame = Buffer.from(delivery.frame.buffer, delivery.frame.byteOffset, delivery.frame.length);
  if (frame.length > MAX_FRAME_BYTES) {
    onDrop("oversized", `a frame has ${frame.length} bytes (limit ${MAX_FRAME_BYTES})`);
    return [];
  }
  const reader = new HeaderReader(frame);
  const incarnation = reader.incarnation();
  if (incarnation === undefined) {
    onDrop("malformed", "a frame does not begin with a known header");
    return [];
  }
  const envelopes: Envelope[] = [];
  while (reader.offset < frame.length) {
    const header = reader.message();
    const start = reader.offset;
    if (!header || frame[start + header.length] !== NEWLINE) {
      onDrop("malformed", `a frame is broken near byte ${start}`);
      break;
    }
    const { length, time, sequence, creator, type } = header;
    const payload = readPayload(frame, start, start + length, type, types, onDrop);
    reader.offset = start + length + 1;
    if (payload !== undefined)
      envelopes.push({ type, time, sender, creator, incarnation, sequence, payload, replayed });
  }
  return envelopes;
}

function readPayload(frame: Buffer, start: number, end: number, name: string, types: TypeRegistry, onDrop: OnDrop) {
  if (end - start > MAX_PAYLOAD_BYTES) {
    return onDrop("oversized", `${name} has ${end - start} bytes (limit ${MAX_PAYLOAD_BYTES})`);
  }
  const type = types.find(name);
  if (!type) return onDrop("unregistered", `the type ${name} is not registered`);
  if (type.headOnly) return onDrop("forbidden", `only the head may send ${name}`);
  const payload = parseText(frame.toString("utf8", start, end));
  if (type.surelyFits?.(payload)) return payload;
  const result = type.schema.safeParse(payload);
  return result.success ? result.data : onDrop("malformed", `${name} does not fit its schema`);
}

/** Undefined where the bytes are not JSON. */
export function parseJson(bytes: Uint8Array): unknown {
  return parseText(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString());
}

function parseText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
