// `drover help`, and what a wrong word is answered with.

import { expect, test } from "vitest";
import { drover } from "./support/drover.ts";

test.each([
  [[], "Usage: drover [options]"],
  [["plugin"], "Usage: drover plugin [options]"],
  [["plugin", "add"], "--canary"],
])("help %j", async (words, text) => {
  expect(await drover(["help", ...words])).toMatchObject({ status: 0, stdout: expect.stringContaining(text) });
});

test.each([
  [["help", "plugin", "install"], "plugin has no command install; it has new, test"],
  [["inventory", "n01"], "inventory has no command n01; for a node, use `drover inventory show n01`"],
])("%j is refused", async (words, text) => {
  expect(await drover(words)).toMatchObject({ status: 2, stderr: expect.stringContaining(text) });
});

test("a wrong word is answered without the hidden commands", async () => {
  const { stderr } = await drover(["help", "wrong"]);
  expect(stderr).toMatch(/it has .*\bjob\b/);
  expect(stderr).not.toContain("read-description");
});
