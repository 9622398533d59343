import { expect, test } from "vitest";
import { LogText } from "./log-text.ts";

function byteByByte(text: string, limit?: number): LogText {
  const log = new LogText(limit);
  for (const byte of new TextEncoder().encode(text)) log.add(Uint8Array.of(byte));
  return log;
}

test("characters and colour codes may be cut between answers", () => {
  const log = byteByByte("\x1b[1;31mÅngström\x1b[0m\r\n10%\r50%\r100%\r\n\tend\x07");
  expect([log.text, log.bytes, log.isCut]).toEqual(["Ångström\n100%\n\tend", 42, false]);
});

test("a long log keeps its last whole lines", () => {
  const log = byteByByte("first\nsecond\nthird\n", 15);
  expect([log.text, log.bytes, log.isCut]).toEqual(["second\nthird\n", 19, true]);
});
