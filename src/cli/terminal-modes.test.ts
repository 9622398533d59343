import { expect, test } from "vitest";
import { TerminalModes } from "./terminal-modes.ts";

test.each([
  ["plain text", ""],
  ["\x1b[?1049h\x1b[?25l\x1b[?25h\x1b[?1049l\x1b[31mred\x1b[0m", ""],
  ["\x1b[?1049h\x1b=\x1b[?1000;1006h\x1b[?25l\x1b[1;31m", "\x1b[m\x1b[?25h\x1b[?1006l\x1b[?1000l\x1b>\x1b[?1049l"],
  ["\x1b[?12345h\x1b[?", ""],
])("after %j, wherever it is cut, the terminal gets %j", (output, undoing) => {
  const bytes = Buffer.from(output);
  for (let size = 1; size <= bytes.length; size++) {
    const modes = new TerminalModes();
    for (let at = 0; at < bytes.length; at += size) modes.see(bytes.subarray(at, at + size));
    expect(modes.undo()).toBe(undoing);
  }
});
