import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../../test/support/scratch.ts";
import { type GatherOptions, gatherInputs } from "./gather-inputs.ts";
import { readJobFile, readJobText } from "./job-file.ts";

const TRUE = 'Executable = "/bin/true";';

function gather(dir: string, text: string, options?: GatherOptions) {
  writeFileSync(join(dir, "a.jdl"), text);
  return gatherInputs(readJobFile(join(dir, "a.jdl")), options);
}

async function paths(dir: string, sandbox: string, options?: GatherOptions) {
  const [job] = await gather(dir, `${TRUE} InputSandbox = {${sandbox}};`, options);
  return job.inputs.map(({ path }) => path);
}

test("inputs have their sums, and the job's programs may be run", async () => {
  const dir = scratchDir({ "bin/run.sh": "echo", tool: "t", empty: "" });
  chmodSync(join(dir, "tool"), 0o755);
  const [{ inputs }] = await gather(dir, 'Executable = "run.sh"; InputSandbox = {"bin/run.sh", "tool", "empty"};');
  const file = (path: string, local: string, content: string, executable: boolean) => {
    const sha256 = createHash("sha256").update(content).digest("hex");
    return { path, localPath: join(dir, local), bytes: content.length, sha256, executable };
  };
  expect(inputs).toEqual([
    file("run.sh", "bin/run.sh", "echo", true),
    file("tool", "tool", "t", true),
    file("empty", "empty", "", false),
  ]);
});

test("wildcards, folders, links and variables are expanded", async () => {
  const names = ["a1.dat", "a2.dat", ".a3.dat", "b[1].txt", "c$d", "r1/x", "r2/y", "mesh/.meta", "mesh/deep/z"];
  const dir = scratchDir(Object.fromEntries(names.map((name) => [name, name])));
  symlinkSync("mesh/deep", join(dir, "link"));
  expect(await paths(dir, '"*.dat", "a1.dat"')).toEqual(["a1.dat", "a2.dat"]);
  expect(await paths(dir, '"a[2-9].da?", "b[1].txt", "r*/*"')).toEqual(["a2.dat", "b[1].txt", "x", "y"]);
  expect(await paths(dir, '"mesh/", "link", "link/../.meta"')).toEqual([
    "mesh/.meta",
    "mesh/deep/z",
    "link/z",
    ".meta",
  ]);
  const env = { HOME: dir, DATA: join(dir, "r2") };
  expect(await paths(dir, String.raw`"~/r1/x", "$DATA/y", "c\\$d"`, { env })).toEqual(["x", "y", "c$d"]);
});

test("a sweep reads a shared file once", async () => {
  const dir = scratchDir({ shared: "12345", in0: "a", in1: "b" });
  let read = 0;
  const sweep = `${TRUE} JobType = "parametric"; Parameters = 2; InputSandbox = {"shared", "in_PARAM_"};`;
  const jobs = await gather(dir, sweep, {
    onProgress: (bytes) => {
      read = bytes;
    },
  });
  expect(jobs.map(({ inputs }) => inputs.map(({ path }) => path).join())).toEqual(["shared,in0", "shared,in1"]);
  expect(read).toBe(7);
});

test("a node's inputs are beside its own file, or else beside the outer one", async () => {
  const dir = scratchDir({ "sub/n.jdl": `${TRUE} InputSandbox = {"x", "sub/y"};`, "sub/x": "", x: "", "sub/y": "" });
  const [{ inputs }] = await gather(dir, 'Nodes = { [File = "sub/n.jdl"] };');
  expect(inputs.map(({ localPath }) => localPath)).toEqual([join(dir, "sub/x"), join(dir, "sub/y")]);
});

test.each([
  ['"gone"', 'a.jdl:1:43: InputSandbox: there is no "gone" in'],
  ['"*.gone"', 'nothing matches "*.gone"'],
  ['"r?/x"', "r2/x would both arrive as x"],
  ['"r1", "other/*"', "would both arrive as r1"],
  ['"$UNSET/*"', "the variable UNSET is not set"],
  ['"pipe"', "neither a file nor a folder"],
  ['"loop"', "leads back to a folder that holds it"],
  ['"void"', "holds no file"],
  ['"odd/*"', "has a control character"],
  ['"gsiftp://se.example.org/a"', "cannot fetch"],
])("%s is refused", async (sandbox, message) => {
  const dir = scratchDir({ "r1/x": "", "r2/x": "", "other/r1": "", "loop/a": "", "odd/a\nb": "" });
  execFileSync("mkfifo", [join(dir, "pipe")]);
  symlinkSync(".", join(dir, "loop/self"));
  mkdirSync(join(dir, "void"));
  await expect(paths(dir, sandbox, { env: {} })).rejects.toThrow(message);
});

test("no file is opened for text that was sent", async () => {
  const file = readJobText("sent", `${TRUE} InputSandbox = "${scratchDir({ secret: "" })}/secret";`);
  await expect(gatherInputs(file)).rejects.toThrow("came from no file");
});

test.each([
  ['Executable = "s";', "#!/bin/sh", true],
  ['Executable = "s";', "#! /usr/bin/env python3", true],
  [`${TRUE} Prologue = "s";`, "#!/bin/sh", true],
  [`${TRUE} Epilogue = "s";`, "#!/bin/sh", true],
  ['Executable = "s";', "#!/usr/bin/perl -w", false],
  ['Executable = "s"; Prologue = "/usr/bin/dos2unix"; PrologueArguments = "s";', "#!/bin/sh", false],
  [TRUE, "#!/bin/sh", false],
])("with %s, is a script that starts with %s and CRLF refused: %s", async (job, line, isRefused) => {
  const gathered = gather(scratchDir({ s: `${line}\r\necho\r\n` }), `${job} InputSandbox = "s";`);
  if (isRefused) await expect(gathered).rejects.toThrow(/a\.jdl:1:\d+: .*\/s cannot be started: .*dos2unix/);
  else expect(await gathered).toHaveLength(1);
});
