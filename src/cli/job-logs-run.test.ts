import { expect, onTestFinished, test, vi } from "vitest";
import { forTerminal } from "./job-logs-run.ts";

test.each([
  ["", "\x1b[1;31mred\x1b[0m\t50%\r\n", "\x1b[1;31mred\x1b[0m\t50%\r\n"],
  ["1", "\x1b[1;31mred\x1b[0m", "red"],
  ["", "\x1b]0;title\x07\x1b[2J\x9b2J", "\ufffd]0;title\ufffd\ufffd[2J\ufffd2J"],
])("with NO_COLOR=%s a terminal gets %j as %j", (setting, printed, shown) => {
  vi.stubEnv("NO_COLOR", setting);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(forTerminal(printed)).toBe(shown);
});
