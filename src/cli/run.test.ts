import { chmodSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { describe, expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { jobSpec } from "../contracts/job-spec.ts";
import { registerRun, withRunWordsApart } from "./run.ts";
import { withFiles } from "./run-files.ts";
import { specOf } from "./run-spec.ts";

function parse(line: string) {
  const program = new Command("drover").option("--config <file>").exitOverride();
  program.configureOutput({ writeErr: () => {} });
  registerRun(program);
  const [run] = program.commands;
  run.action(() => {});
  program.parse(withRunWordsApart(["node", "drover", ...line.split(" ")], program));
  return { words: run.args, flags: run.opts() };
}

async function specFor(options: string) {
  const { flags } = parse(`run ${options} x`.replace("  ", " "));
  return jobSpec.parse(await specOf({ executable: "x", arguments: [] }, flags, { HERE: "a$b" }));
}

test.each([
  ["run grep -n 3 --config x", "grep -n 3 --config x", undefined],
  ["run -n 2 -- ls -- -l", "ls -- -l", 2],
  ["run -ln 2 ls -n 5", "ls -n 5", 2],
  ["run -n2 ls -l", "ls -l", 2],
  ["--config run run --ranks=2 --name run --config c run -q", "run -q", 2],
])("in %j the command is %j", (line, command, ranks) => {
  const { words, flags } = parse(line);
  expect([words.join(" "), flags.ranks]).toEqual([command, ranks]);
});

describe("options", () => {
  test.each([
    ["", { payload: { launch: "once", console: { label: "none" } }, resources: { cpus: 1 }, retries: { deep: 0 } }],
    ["-n 4 -l", { payload: { launch: "mpi", console: { label: "rank" } }, resources: { cpus: 4, hosts: null } }],
    ["--mpi MPICH", { payload: { launch: "mpich" }, resources: { cpus: 1 } }],
    ["-n 4 --mpi none", { payload: { launch: "once" }, resources: { cpus: 4 } }],
    ["-c 4", { payload: { launch: "once" }, resources: { cpus: 4, cpusARank: 4 } }],
    ["-N 2 -c 3", { payload: { launch: "mpi" }, resources: { cpus: 6, hosts: 2 } }],
    ["-n 12 --span --wait --label-by subjob", { span: true, wait: true, payload: { console: { label: "subjob" } } }],
    ["-t 90m --memory 1G --gpus 2", { resources: { wallSeconds: 5400, memoryBytes: 2 ** 30, gpus: 2 } }],
    ["--performance-loss 30% -o ./out/", { payload: { performanceLoss: 30, outputs: ["out"] } }],
    [
      "--site a,b --site c --queue short --requirements false||true",
      {
        requirements: '(false || true) && Member(other.DroverSite, {"a", "b", "c"}) && other.GlueCEName == "short"',
        resources: { namesQueue: true },
      },
    ],
  ])("%j make their job", async (options, spec) => {
    expect(await specFor(options)).toMatchObject(spec);
  });

  test("a variable's value is not expanded again", async () => {
    const { environment } = (await specFor("-e HERE -e A=x=$y")).payload;
    expect(Object.fromEntries(environment)).toEqual({ HERE: "a\\$b", A: "x=\\$y" });
  });

  test.each([
    ["-n 0", "from 1 to"],
    ["-t 30", "with its unit"],
    ["--memory 4", "with its unit"],
    ["--mpi intel", "one of openmpi"],
    ["--performance-loss 101", "from 0 to 100"],
    ["--detach-key ctrl-[", "such as ctrl-]"],
    ["--span --mpi none", "--span is for an MPI job"],
    ["-n 2 -N 3", "--hosts 3 is more than --ranks 2"],
    ["-e ABSENT", "ABSENT is not set here"],
    ["-e 1=2", "expected NAME or NAME=value"],
    ["-o ../x", "is not in the job's folder"],
    ["--requirements true)||(true", "--requirements: "],
  ])("%j are refused", async (options, message) => {
    await expect(specFor(options)).rejects.toThrow(message);
  });
});

describe("files", () => {
  function sent(line: string, listed?: string[] | false) {
    const dir = scratchDir({ "in/ring": "", "in/sh": "", "in/plain": "", "in/sub/a.dat": "", above: "" });
    for (const name of ["ring", "sh"]) chmodSync(join(dir, "in", name), 0o755);
    const { command, inputs } = withFiles(line.split(" "), listed, join(dir, "in"));
    return [command.executable, ...inputs.map(({ pattern, within }) => `${pattern.slice(dir.length)} in ${within}`)];
  }

  test.each([
    ["./ring ring", ["ring", "/in/ring in ."]],
    ["ring", ["ring", "/in/ring in ."]],
    ["../above", ["above", "/above in ."]],
    ["sh", ["sh"]],
    ["plain", ["plain"]],
    ["/bin/cat sub ../above /etc/passwd absent", ["/bin/cat"]],
    ["cat ./plain --mesh=sub/a.dat plain", ["cat", "/in/plain in .", "/in/sub/a.dat in sub"]],
  ])("%j sends its files", (line, expected) => {
    expect(sent(line)).toEqual(expected);
  });

  test("a list takes the place of the files that are named", () => {
    expect(sent("cat plain", ["sub/", "../above"])).toEqual(["cat", "/in/sub in .", "/above in ."]);
    expect(sent("./ring plain", false)).toEqual(["ring", "/in/ring in ."]);
  });

  test("what is not here is named", () => {
    expect(() => sent("./rign")).toThrow("./rign is not here");
    expect(() => sent("./sub")).toThrow("./sub is not a file");
    expect(() => sent("true", ["absent"])).toThrow('--input: there is no "absent"');
  });
});
