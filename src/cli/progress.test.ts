import { afterEach, expect, test, vi } from "vitest";
import { Progress } from "./progress.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

/** What is written, with each sequence of the terminal's as a word. */
function drawn(isTTY: boolean, term: string): string {
  let text = "";
  const write = (more: string) => (text += more);
  vi.spyOn(process, "stderr", "get").mockReturnValue({ isTTY, columns: 21, write } as never);
  vi.stubEnv("TERM", term);
  const progress = new Progress();
  progress.show("head", `  ${"x".repeat(30)}`, "third");
  progress.show("short");
  progress.clear();
  progress.clear();
  const plain = text.replaceAll("\x1b[?7l", "").replaceAll("\x1b[?7h", "");
  return plain.replaceAll("\x1b[A", "<up>").replaceAll("\r\x1b[J", "<erase>");
}

test("lines are cut to the terminal's width, and just those that were drawn are erased", () => {
  expect(drawn(true, "xterm")).toBe("<erase>head\n  xxxxxxxxxxxxxxx...\nthird<up><up><erase>short<erase>");
});

test.each([
  [false, "xterm"],
  [true, "dumb"],
])("nothing is drawn where isTTY is %s and TERM is %s", (isTTY, term) => {
  expect(drawn(isTTY, term)).toBe("");
});
