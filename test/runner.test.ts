// The built runner on this machine, started as a site starts it: in a session of its own, away from the package.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import type { RunRecord } from "../src/contracts/attempt.ts";
import type { AttemptFolder } from "../src/runner/attempt-folder.ts";
import { listProcesses } from "../src/runner/process-table.ts";
import { removeTree } from "../src/runner/remove-tree.ts";
import { runnerScriptPath } from "../src/runner/script.ts";
import { prepareAttempt, sh, sha256, type Wish } from "./support/attempts.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { eventually } from "./support/wait.ts";

const site = mkdtempSync(join(tmpdir(), "drover-test- $x'"));
const script = join(site, "runner.cjs");
copyFileSync(runnerScriptPath(), script);
afterAll(() => removeTree(site));

const newFolder = () => mkdtempSync(join(site, "a"));
const prepare = (wish: Wish) => prepareAttempt(newFolder(), wish);
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const isAlive = (pid: string | number) => listProcesses().some((entry) => entry.pid === Number(pid));
const stagesOf = ({ stages }: RunRecord) => stages.map(({ stage, status }) => `${stage} ${status}`);
const failed = (reason: string) => ({ kind: "failed", reason: expect.stringContaining(reason) });

function start(folder: AttemptFolder, words: string[] = [], env: NodeJS.ProcessEnv = {}) {
  const argv = [script, "run", folder.path, ...words];
  const child = spawn(process.execPath, argv, { detached: true, env: { PATH: "/usr/bin:/bin", ...env } });
  const said = child.stderr.setEncoding("utf8").toArray();
  const ended = once(child, "exit").then(async ([status]) => ({
    status,
    said: (await said).join(""),
    record: folder.readRecord() as RunRecord,
  }));
  return { child, ended };
}

function firstLineOf(folder: AttemptFolder) {
  return eventually(() => {
    expect(read(folder.log("stdout"))).toContain("\n");
    return read(folder.log("stdout")).trim();
  });
}

async function run(wish: Wish, words?: string[], env?: NodeJS.ProcessEnv) {
  const folder = prepare(wish);
  return { folder, ...(await start(folder, words, env).ended) };
}

describe.concurrent("the runner", () => {
  test("runs a job's three programs, and keeps its streams and outputs", async () => {
    const { folder, status, record } = await run({
      files: { "job.sh": 'printf "<%s>" "$@" "$GREETING"; cat; echo oops >/dev/stderr; exit 3', "in/put": "fed\n" },
      executable: "job.sh",
      arguments: ["two words", "$(id); *", ""],
      environment: [["GREETING", "$DROVER_JOB_ID/$DROVER_ATTEMPT"]],
      stdin: "in/put",
      stdout: "logs/out",
      prologue: sh("echo before; echo also >/dev/stdout"),
      epilogue: sh("echo $DROVER_EXIT_CODE $(wc -l <logs/out) >seen"),
      outputs: ["logs/*", "seen", "absent"],
    });
    const printed = "<two words><$(id); *><><abc123/2>fed\n";
    expect(status).toBe(3);
    expect(record).toMatchObject({
      payloadStarted: true,
      end: { kind: "exited", exitCode: 3 },
      outputs: [
        { path: "seen", sha256: sha256("3 1\n") },
        { path: "logs/out", bytes: printed.length, sha256: sha256(printed), executable: false },
      ],
      warnings: ["the output absent was not made"],
    });
    const stages = ["stage-in ok", "prologue ok", "payload failed", "epilogue ok", "stage-out warning"];
    expect(stagesOf(record)).toEqual(stages);
    expect(read(folder.log("stdout"))).toBe(`before\nalso\n${printed}`);
    expect(read(folder.log("stderr"))).toBe("oops\n");
  });

  test("keeps the order of two streams with one name", async () => {
    const { folder } = await run({ ...sh("for n in 1 3; do echo $n; echo x >&2; done"), stdout: "o", stderr: "./o" });
    expect(read(folder.work, "o")).toBe("1\nx\n3\nx\n");
  });

  test("bounds the log, but not a named file", async () => {
    const { folder, record } = await run({ ...sh("head -c 20M /dev/zero; echo last"), stdout: "o", outputs: ["o"] });
    expect(record.outputs[0]?.bytes).toBe((20 << 20) + 5);
    expect(record.warnings).toEqual([expect.stringMatching(/^the log of stdout leaves out 3(\.0)? MiB$/)]);
    const log = read(folder.log("stdout"));
    expect([log.length >> 20, log.slice(-5)]).toEqual([17, "last\n"]);
  });

  test("runs an attempt once, however many runners start", async () => {
    const folder = prepare(sh("echo ran >>count"));
    const ends = await Promise.all([1, 2, 3, 4].map(() => start(folder).ended));
    expect(read(folder.work, "count")).toBe("ran\n");
    expect(ends.filter(({ said }) => said.includes("another runner has claimed it"))).toHaveLength(3);
  });

  test("runs nothing that was revoked or removed", async () => {
    const folder = prepare(sh("touch ran"));
    folder.revoke();
    expect(await start(folder).ended).toMatchObject({
      status: 1,
      record: undefined,
      said: expect.stringContaining("withdrawn"),
    });
    expect(readdirSync(folder.work)).toEqual([]);
    folder.remove();
    expect((await start(folder).ended).said).toContain("workdir is not shared");
    expect(existsSync(folder.path)).toBe(false);
  });

  test.for<[string, Wish]>([
    ["the prologue /bin/sh exited with status 4", { prologue: sh("exit 4") }],
    ["/no/such is not on this node", { executable: "/no/such" }],
    ["solver is neither in the job's folder nor on its PATH", { executable: "solver" }],
    ["its lines end as on Windows", { executable: "a", files: { a: "#!/bin/sh\r\ntrue\r\n" } }],
    ["its interpreter /no/python is not on this node", { executable: "a", files: { a: "#! /no/python -u\n" } }],
    [
      "was built for another kind of processor",
      { executable: "a", files: { a: `${"\x7fELF".padEnd(18, "\0")}\x2b\0` } },
    ],
    ["input cannot be read: no such file", { stdin: "input" }],
    ["../claim cannot be written: it is outside the job's folder", { stdout: "../claim" }],
  ])("fails before the payload: %s", async ([reason, wish]) => {
    const { status, record, said } = await run(wish);
    expect(record).toMatchObject({ payloadStarted: false, end: failed(reason) });
    expect([status, said]).toEqual([1, expect.stringContaining(reason)]);
    expect(stagesOf(record).join()).not.toContain("running");
  });

  test.for([
    ["work/data", "its checksum is not the one that was sent"],
    ["order.json", "order.json cannot be read"],
  ] as const)("fails before the payload if %s has changed", async ([path, reason]) => {
    const folder = prepare({ files: { data: "right" } });
    writeFileSync(join(folder.path, path), "wrong");
    expect((await start(folder).ended).record).toMatchObject({ payloadStarted: false, end: failed(reason) });
  });

  test("fails after the payload if the epilogue does, and still keeps the outputs", async () => {
    const { record } = await run({ ...sh("touch made"), epilogue: sh("exit 9"), outputs: ["made"] });
    expect(record).toMatchObject({ payloadStarted: true, end: failed("status 9"), outputs: [{ path: "made" }] });
  });

  test("counts a payload's own signal as its exit code", async () => {
    expect((await run(sh("kill -KILL $$"))).record.end).toEqual({ kind: "exited", exitCode: 137 });
  });

  test("runs in scratch, brings back only the outputs, and removes it", async () => {
    const disk = newFolder();
    const job = sh("pwd; mkdir out; tr a-z A-Z <in/text >out/text; ln -s out/text link; touch junk; chmod 500 out");
    const wish = { ...job, files: { "in/text": "abc" }, outputs: ["out", "link"] };
    const { folder, record } = await run(wish, ["--scratch", "$LOCAL"], { LOCAL: disk });
    expect(read(folder.log("stdout"))).toContain(`${disk}/drover-abc123-2-`);
    expect(record.outputs.map(({ path }) => read(folder.work, path))).toEqual(["ABC", "ABC"]);
    expect([readdirSync(disk), readdirSync(folder.work).sort()]).toEqual([[], ["in", "link", "out"]]);
    const unset = await run(wish, ["--scratch", "$LOCAL/tmp"]);
    expect(unset.record).toMatchObject({ payloadStarted: false, end: failed("$LOCAL, which is not set") });
  });

  test("shows output as it comes, passes on SIGUSR1, and on SIGTERM lets the job save its work", async () => {
    const traps = "trap 'touch warned' USR1; trap 'echo state >saved; exit 0' TERM";
    const job = sh(`${traps}; echo ready; while :; do sleep 1 & wait; done`);
    const folder = prepare({ ...job, epilogue: sh("touch after"), outputs: ["*"] });
    const { child, ended } = start(folder);
    await firstLineOf(folder);
    expect(folder.readRecord()).toMatchObject({ payloadStarted: true, end: null });
    child.kill("SIGUSR1");
    await eventually(() => read(folder.work, "warned"));
    child.kill("SIGTERM");
    expect((await ended).record).toMatchObject({
      end: failed("stopped by SIGTERM"),
      outputs: [{ path: "saved" }, { path: "warned" }],
    });
  });

  test("kills a job that outlasts its wall time and ignores SIGTERM", async () => {
    const folder = prepare({ ...sh("trap '' TERM; echo $$; exec sleep 100"), resources: { wallSeconds: 3 } });
    const { ended } = start(folder);
    const pid = await firstLineOf(folder);
    expect((await ended).record).toMatchObject({ payloadStarted: true, end: failed("wall time of 3s") });
    expect(isAlive(pid)).toBe(false);
  });

  test("leaves the wall time to a batch system", async () => {
    const env = { SLURM_JOB_ID: "7", SLURM_JOB_NODELIST: "n[1-2]" };
    const { record } = await run({ ...sh("sleep 1.5"), resources: { wallSeconds: 1 } }, [], env);
    expect(record).toMatchObject({ hosts: "n[1-2]", end: { kind: "exited", exitCode: 0 } });
  });

  test.for([
    ["*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO TIME LIMIT ***", "Slurm ended the job: time limit"],
    [
      "*** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***",
      "Slurm ended the job: node failure",
    ],
    ["=>> PBS: job killed: walltime 61 exceeded limit 60", "PBS ended the job: walltime 61 exceeded limit 60"],
  ])("does not take an exit code for the payload's own after %s", async ([notice, reason]) => {
    const folder = prepare(sh("exit 1"));
    writeFileSync(folder.batchLog, `${notice}\n`);
    expect((await start(folder).ended).record.end).toEqual({ kind: "failed", reason });
  });

  test.for([
    ["leads its process group", 'exec "$@"'],
    ["is in the group that the porter made", 'echo $$ >pid; "$@"; exit'],
  ] as const)("takes the job with it when it is killed, if it %s", async ([, keeper]) => {
    const folder = prepare(sh("echo $$ $PPID; exec sleep 100"));
    const words = ["-c", keeper, "sh", process.execPath, script, "run", folder.path];
    spawn("/bin/sh", words, { cwd: folder.path, detached: true, stdio: "ignore", env: {} });
    const [payload = "", runner] = (await firstLineOf(folder)).split(" ");
    process.kill(Number(runner), "SIGKILL");
    await eventually(() => expect(isAlive(payload)).toBe(false));
    expect(folder.readRecord()).toMatchObject({ payloadStarted: true, end: null });
  });
});

describeWith([needs.program("mpiexec.mpich"), needs.program("mpicc.mpich")], "an MPI job", () => {
  const source = read(REPOSITORY, "test/lab/files/hello.c");
  const build = sh("mpicc.mpich -o hello hello.c");
  const job = { files: { "hello.c": source }, prologue: build, resources: { cpus: 2 }, stdout: "o" };

  test.concurrent.for<[string, Wish]>([
    ["by the runner", { executable: "hello", launch: "mpi" }],
    ["by mpi-start, at a grid site's path", { executable: "/opt/i2g/bin/mpi-start", arguments: ["./hello"] }],
    ["once by mpi-start, though its type is MPI", { executable: "mpi-start", arguments: ["./hello"], launch: "mpi" }],
    ["by its own script", sh('"$I2G_MPI_START" ./hello')],
  ])("is launched %s", async ([, wish]) => {
    const { folder, record } = await run({ ...job, ...wish });
    expect(record).toMatchObject({ payloadStarted: true, end: { kind: "exited", exitCode: 0 } });
    expect(read(folder.work, "o").match(/rank \d of 2/g)).toHaveLength(2);
  });

  test.concurrent("fails before the payload if its hook does", async () => {
    const files = { "hook.sh": "pre_run_hook() { return 8; }" };
    const { record } = await run({ files, launch: "mpich", environment: [["I2G_MPI_PRE_RUN_HOOK", "hook.sh"]] });
    expect(record).toMatchObject({ payloadStarted: false, end: failed("pre-hook") });
    expect(stagesOf(record)).toContain("pre-hook failed");
  });
});

describeWith([needs.program("setsid"), needs.file("/proc/self/environ")], "what a job leaves running", () => {
  test("is ended, also if it has detached itself or dropped its environment; another batch job is not", async () => {
    const leave = (how: string) => `echo $(${how} sh -c 'echo $$; exec sleep 100 >/dev/null' &)`;
    const { folder, record } = await run(sh(["setsid", "env -i", "SLURM_JOB_ID=8 setsid"].map(leave).join("; ")));
    const pids = read(folder.log("stdout")).trim().split("\n");
    onTestFinished(() => void process.kill(Number(pids[2])));
    expect(pids.map(isAlive)).toEqual([false, false, true]);
    expect(record.warnings).toEqual(["the runner ended 2 processes that the job had left running"]);
  });
});

describeWith([needs.root(), needs.program("unshare")], "on a full disk", () => {
  test("the job is stopped, and its end is still recorded", () => {
    const folder = prepare({ executable: "yes", stdout: "o" });
    const steps =
      'mount -t tmpfs -o size=1m none "$1" && cp -r "$2" "$1/a" && "$3" "$4" run "$1/a"; cat "$1/a/record.json"';
    const words = ["--mount", "sh", "-c", steps, "sh", newFolder(), folder.path, process.execPath, script];
    const record = JSON.parse(execFileSync("unshare", words, { encoding: "utf8", stdio: "pipe" }));
    expect(record).toMatchObject({ payloadStarted: true, end: failed("o cannot be written: ENOSPC") });
  });
});
