import fc from "fast-check";
import { expect, test } from "vitest";
import { EVENT } from "../contracts/events.ts";
import { TypeRegistry } from "../contracts/registry.ts";
import { decodeFrame, encodeFrames } from "./frame.ts";
import { SeenMessages } from "./seen-messages.ts";
import { MAX_FRAME_BYTES } from "./transport.ts";

const types = new TypeRegistry([EVENT]);
const envelope = (message: string, sequence: number) => ({
  type: "event.x",
  time: 5,
  sender: "n1",
  creator: "sensor",
  incarnation: "a1",
  sequence,
  payload: { severity: "info", message },
  replayed: false,
});
const decode = (frame, onDrop = () => {}) => decodeFrame({ sender: "n1", frame, replayed: false }, types, onDrop);

test("any text survives the round trip", () => {
  const property = fc.property(fc.array(fc.string({ unit: "binary" })), (messages) => {
    const envelopes = messages.map(envelope);
    expect(encodeFrames(envelopes, () => {}).flatMap((frame) => decode(frame))).toEqual(envelopes);
  });
  fc.assert(property, { seed: 1 });
});

test("a large round is split into frames that fit, and a message that cannot fit is dropped", () => {
  const drops = [];
  const many = Array.from({ length: 600 }, (_, index) => envelope("é".repeat(1500), index));
  const frames = encodeFrames([envelope("x".repeat(300_000), 0), ...many], (cause) => drops.push(cause));
  expect(Math.max(...frames.map(({ length }) => length))).toBeLessThanOrEqual(MAX_FRAME_BYTES);
  expect(frames.flatMap((frame) => decode(frame))).toEqual(many);
  expect(drops).toEqual(["oversized"]);
});

test("a frame cut anywhere gives only whole messages", () => {
  const envelopes = [envelope("first", 1), envelope("second", 2)];
  const [frame] = encodeFrames(envelopes, () => {});
  for (let length = 0; length < frame.length; length++) {
    const decoded = decode(frame.subarray(0, length));
    expect(decoded).toEqual(envelopes.slice(0, Math.min(decoded.length, 1)));
  }
});

test("duplicates are known in any order of arrival", () => {
  const property = fc.property(fc.array(fc.integer({ min: 1, max: 40 }), { maxLength: 100 }), (sequences) => {
    const seen = new SeenMessages();
    const model = new Set();
    for (const sequence of sequences) {
      expect(seen.has(envelope("", sequence))).toBe(model.has(sequence));
      if (!model.has(sequence)) seen.add(envelope("", sequence));
      model.add(sequence);
    }
  });
  fc.assert(property, { seed: 2 });
});
