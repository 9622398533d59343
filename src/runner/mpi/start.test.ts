// Launches on this machine, with the real MPIs. Several hosts are in test/mpi-start.test.ts.

import { execFileSync } from "node:child_process";
import { chmodSync, closeSync, existsSync, openSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith, needs, REPOSITORY } from "../../../test/support/peers.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { eventually } from "../../../test/support/wait.ts";
import type { MpiRequest } from "./request.ts";
import { startMpi } from "./start.ts";

const HELLO = join(REPOSITORY, "test/lab/files/hello.c");

function folderWith(files: Record<string, string> = {}, built?: "openmpi" | "mpich"): string {
  const cwd = scratchDir(files);
  if (built) execFileSync(`mpicc.${built}`, ["-o", "hello", HELLO], { cwd });
  return cwd;
}

/** Two ranks; under MPICH, whose launcher is the quicker, unless the program is Open MPI's. */
async function launch(
  cwd: string,
  command: string[],
  env: Record<string, string> = {},
  more: Partial<MpiRequest> = {},
) {
  const log = join(scratchDir(), "log");
  const file = openSync(log, "a");
  const stages: Record<string, string> = {};
  const result = await startMpi({
    command,
    cwd,
    env: { PATH: "/usr/bin:/bin", HOME: cwd, MPI_DEFAULT_FLAVOUR: "mpich", MPI_START_DUMMY_SCH_SLOTS: "2", ...env },
    stdio: ["ignore", file, file],
    onStage: ({ stage, status, message }) => {
      stages[stage] = `${status}: ${message}`;
    },
    ...more,
  });
  closeSync(file);
  return { result, stages, output: readFileSync(log, "utf8") };
}

describeWith(["mpicc.openmpi", "mpicc.mpich"].map(needs.program), "startMpi", () => {
  test("the program's library chooses the launcher, and the wrong one is refused", async () => {
    const cwd = folderWith({}, "openmpi");
    const { result, stages, output } = await launch(cwd, ["hello"]);
    expect(result).toEqual({ kind: "exited", exitCode: 0 });
    expect(output.match(/rank \d of 2 .* sum 1/g)).toHaveLength(2);
    expect(Object.keys(stages)).toEqual([
      "scheduler",
      "flavour",
      "pre-hook",
      "distribute",
      "launch",
      "collect",
      "post-hook",
    ]);
    expect(stages.flavour).toMatch(/^ok: Open MPI \d/);

    const wrong = await launch(cwd, ["hello"], { I2G_MPI_TYPE: "mpich" });
    expect(wrong.result).toMatchObject({
      stage: "flavour",
      launched: false,
      reason: expect.stringContaining("built with Open MPI"),
    });
    expect(wrong.output).toBe("");
    const named = await launch(cwd, ["hello"], { MPI_OPENMPI_MPIEXEC: "mpiexec.mpich" });
    expect(named.stages.flavour).toMatch(/^failed: MPI_OPENMPI_MPIEXEC: .* belongs to MPICH/);
  });

  test.each([
    ["openmpi", "mpich"],
    ["mpich", "openmpi"],
  ] as const)("a script that hides a program of %s does not run as lone ranks under %s", async (built, flavour) => {
    const cwd = folderWith({ wrapper: "#!/bin/sh\n./hello\nexit 0\n" }, built);
    const { result, output } = await launch(cwd, ["wrapper"], {}, { flavour });
    expect(result).toMatchObject({
      kind: "failed",
      stage: "launch",
      reason: expect.stringContaining(`ask for ${built}`),
    });
    expect(output).not.toContain("of 1");
  });

  test("a site's launcher that makes separate worlds is found out before the program starts", async () => {
    const script = '#!/bin/sh\n[ "$1" = -n ] || exit 1\nshift 2\nunset PMI_PORT\n"$@"\n"$@"\n';
    const cwd = folderWith({ starter: script }, "mpich");
    chmodSync(join(cwd, "starter"), 0o755);
    const { result, stages } = await launch(cwd, ["hello"], { MPI_MPICH_MPIEXEC: "./starter" });
    expect(result).toMatchObject({ kind: "failed", launched: false });
    expect(stages.launch).toContain("starts 2 separate worlds of 1 rank, not one of 2");
  });

  test("a launcher that lingers after its trial does not hold up the job", async () => {
    const script = '#!/bin/sh\n[ "$1" = -n ] || exit 1\nshift 2\n"$@"\n[ "$(pwd)" != / ] || exec sleep 600\n';
    const cwd = folderWith({ starter: script });
    chmodSync(join(cwd, "starter"), 0o755);
    const { result, output } = await launch(cwd, ["echo", "ran"], { MPI_MPICH_MPIEXEC: "./starter", I2G_MPI_NP: "1" });
    expect([result, output]).toEqual([{ kind: "exited", exitCode: 0 }, "ran\n"]);
  });

  test("a launcher's failure is told from the program's exit code", async () => {
    const cwd = folderWith();
    expect((await launch(cwd, ["sh", "-c", "cat; exit 7"])).result).toEqual({ kind: "exited", exitCode: 7 });
    const broken = await launch(cwd, ["true"], { MPI_MPICH_MPIEXEC_PARAMS: "-no-such-option" });
    expect(broken.result).toMatchObject({ kind: "failed", stage: "launch", launched: false });
    expect(broken.stages.launch).toContain("no-such-option");
    expect((await launch(cwd, ["absent"])).result).toMatchObject({ launched: false, status: 2 });
  });

  test("arguments arrive as they are, and the streams go where they are sent", async () => {
    const cwd = folderWith({ input: "text\n" });
    const words = [":", "a b", "", "$(date)", "it's", "two\nlines", "-n"];
    const env = { I2G_MPI_NP: "1", I2G_MPI_APPLICATION_STDIN: "input", I2G_MPI_APPLICATION_STDOUT: "out" };
    await launch(cwd, ["sh", "-c", 'cat; printf "[%s]" "$@"', "sh", ...words], env);
    expect(readFileSync(join(cwd, "out"), "utf8")).toBe(`text\n${words.map((word) => `[${word}]`).join("")}`);
  });

  test("hooks saved on Windows compile with the chosen MPI, and pass on their variables", async () => {
    const hooks = [
      "\ufeffpre_run_hook() {",
      `  mpicc -o "$I2G_MPI_APPLICATION" "${HELLO}" && note=kept && I2G_MPI_NP=3`,
      "}",
      'greet() { echo "host $1"; }',
      'post_run_hook() { echo "$note $MPI_START_NP $DROVER_EXIT_CODE"; mpi_start_foreach_host greet; }',
    ];
    const cwd = folderWith({ "hooks.sh": hooks.join("\r\n"), hello: "" });
    const env = { I2G_MPI_APPLICATION: "hello", I2G_MPI_PRE_RUN_HOOK: "hooks.sh", I2G_MPI_POST_RUN_HOOK: "hooks.sh" };
    const { output } = await launch(cwd, [], { ...env, I2G_MPI_TYPE: "MPICH2" });
    expect(output).toMatch(/^(rank \d of 3 .*\n){3}kept 3 0\nhost localhost\n$/);
    expect(readdirSync(cwd)).toEqual(["hello", "hooks.sh"]);
  });

  test.each([
    ["pre_run_hook() { return 8; }", "touch ran", { stage: "pre-hook", launched: false, status: 8 }, false],
    ["pre_run_hook() { if; }", "touch ran", { stage: "pre-hook", launched: false }, false],
    ["post_run_hook() { :; }\npre_run_hook() { if; }", "touch ran", { stage: "pre-hook", launched: false }, false],
    ["post_run_hook() { exit 4; }", "touch ran", { stage: "post-hook", launched: true, status: 4 }, true],
    ["post_run_hook() { exit 4; }", "touch ran; exit 5", { kind: "exited", exitCode: 5 }, true],
  ])("the hook %j around `%s`", async (hook, script, expected, ran) => {
    const cwd = folderWith({ hook });
    const env = { I2G_MPI_NP: "1", I2G_MPI_PRE_RUN_HOOK: "hook", I2G_MPI_POST_RUN_HOOK: "hook" };
    expect((await launch(cwd, ["sh", "-c", script], env)).result).toMatchObject(expected);
    expect(existsSync(join(cwd, "ran"))).toBe(ran);
  });

  test("settings and modules reach the ranks", async () => {
    const cwd = folderWith({ ".mpi-start/mpi-config.local": "MPI_MPICH_MODULES='gcc mpich/4'", own: "I2G_MPI_NP=1" });
    const env = { I2G_MPI_CONFIG: "own", "BASH_FUNC_module%%": '() { export LOADED="$*"; }' };
    expect((await launch(cwd, ["printenv", "LOADED"], env)).output).toBe("load gcc mpich/4\n");
  });

  test("a job's script that calls a launcher runs once, with the job's MPI", async () => {
    const cwd = folderWith({ job: "#!/bin/sh\nmpiexec -n 2 ./hello\n" }, "mpich");
    const { output } = await launch(cwd, ["job"], {}, { flavour: "mpich", resources: { cpus: 2, wholeNodes: false } });
    expect(output).toMatch(/^(rank \d of 2 .*\n){2}$/);
    expect((await launch(cwd, ["hello"], { DROVER_MPI_RANKS: "2" })).stages.scheduler).toContain("is a rank");
  });

  test("stopping it ends the ranks", async () => {
    const cwd = folderWith();
    const stopping = new AbortController();
    const script = "echo $$ >draft; mv draft pid; exec sleep 600";
    const running = launch(cwd, ["sh", "-c", script], { I2G_MPI_NP: "1" }, { signal: stopping.signal });
    const pid = await eventually(() => Number(readFileSync(join(cwd, "pid"), "utf8")));
    stopping.abort(new Error("cancelled"));
    expect((await running).result).toMatchObject({ kind: "failed", launched: true, reason: "cancelled" });
    await eventually(() => expect(() => process.kill(pid, 0)).toThrow());
  });
});
