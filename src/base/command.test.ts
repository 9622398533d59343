import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually } from "../../test/support/wait.ts";
import { runCommand } from "./command.ts";
import { readFileIfPresent } from "./files.ts";

const options = { timeoutMs: 20_000 };

test("words stay words, and output is bounded", async () => {
  expect(await runCommand(["echo", "$(id); *"], options)).toMatchObject({
    kind: "exited",
    status: 0,
    stdout: "$(id); *\n",
  });
  expect(await runCommand(["seq", "100000"], { ...options, maxOutputBytes: 4 })).toMatchObject({
    stdout: "1\n2\n",
    truncated: true,
  });
  expect(await runCommand(["no-such-program"], options)).toMatchObject({ kind: "not-started" });
});

test("the deadline ends the children too", async () => {
  const result = await runCommand(["sh", "-c", "sleep 100 & echo $!; wait"], { timeoutMs: 1000 });
  expect(result).toMatchObject({ kind: "timed-out", stdout: expect.stringMatching(/^\d+\n$/) });
  const stat = `/proc/${result.stdout.trim()}/stat`;
  await eventually(() => expect(!existsSync(stat) || readFileIfPresent(stat)?.includes(") Z ")).toBe(true));
});
