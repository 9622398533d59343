import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DROVER, drover, droverJson } from "./support/drover.ts";
import { REPOSITORY } from "./support/peers.ts";

function documents(text: string) {
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

test("evaluates against two ads", async () => {
  const args = ["eval", "other.Cpus / Cpus", "--my", "[Cpus = 4.0]", "--other", "[Cpus = 64]"];
  expect(await drover(args)).toEqual({ status: 0, stdout: "16.0\n", stderr: "" });
  expect(await droverJson(args)).toEqual({ type: "real", value: 16 });
});

test.each(["-2", "-1 - 1", "-(2)", "-hours", "-Value", "-value"])("%s is an expression", async (expression) => {
  const answer = await droverJson(["eval", expression, "--my", "[hours = 2; value = 2]"]);
  expect(answer).toEqual({ type: "integer", value: -2 });
});

test.each([
  [["1 +"], "expression: line 1, column 4: expected a value"],
  [["a", "--other", "[a 1]"], "the other ad: line 1, column 4: expected `=`"],
  [["--jsno"], "unknown option '--jsno'"],
  [[], "give an expression"],
])("%j is refused", async (args, message) => {
  expect(await drover(["eval", ...args])).toEqual({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("says why the answer is an error", async () => {
  const { stdout, stderr } = await drover(["eval", "sise(1) + a", "--my", "[a = a]"]);
  expect(stdout).toBe("error\n");
  expect(stderr).toMatch(/no function sise\n.*circle/);
});

test("--jsonl gives HTCondor's answer to every case", async () => {
  const input = readFileSync(join(REPOSITORY, "src/classad/fixtures/cases.jsonl"), "utf8");
  const { status, stdout } = await drover(["eval", "--jsonl"], { input });
  expect(status).toBe(0);
  expect(documents(stdout)).toEqual(documents(input).map(({ type, value }) => ({ type, value })));
});

test("--jsonl names a bad line and goes on", async () => {
  const input = `\ufeff{"expr":"1"}\r\n\r\n{oops\r\nnull\n${"x".repeat(4_100_000)}\n{"expr":"2","my":null}`;
  const { status, stdout } = await drover(["eval", "--jsonl"], { input });
  expect(documents(stdout)).toEqual([
    { type: "integer", value: 1 },
    { type: "error", value: null, error: "input line 3: not valid JSON" },
    { type: "error", value: null, error: 'input line 4: expected an object with "expr"' },
    { type: "error", value: null, error: "input line 5: longer than 4000000 characters" },
    { type: "integer", value: 2 },
  ]);
  expect(status).toBe(2);
});

test("--jsonl answers a line before the input ends", async () => {
  const child = spawn(process.execPath, [DROVER, "eval", "--jsonl"]);
  try {
    child.stdin.write('{"expr":"1 + 1"}\n');
    const [chunk] = await once(child.stdout, "data");
    expect(JSON.parse(String(chunk))).toEqual({ type: "integer", value: 2 });
  } finally {
    child.stdin.end();
  }
});
