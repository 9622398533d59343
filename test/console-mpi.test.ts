// MPI jobs at a console, on two nodes of a real Slurm site, with both MPIs.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CONSOLE_LIMITS } from "../src/contracts/console-frames.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { expectNothingLeft } from "./support/leftovers.ts";
import { describeWith } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const LINES = 20_000;
/** It never flushes. */
const PROGRAM = String.raw`
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, lines = 0;
  long rest = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    printf("lines? ");
    if (scanf("%d", &lines) != 1) return 1;
    usleep(300000);
  }
  while (getchar() != EOF) rest++;
  MPI_Bcast(&lines, 1, MPI_INT, 0, MPI_COMM_WORLD);
  for (int line = 0; line < lines; line++) printf("%d:%d\n", rank, line);
  fprintf(stderr, "%d read %ld\n", rank, rest);
  MPI_Finalize();
  return 0;
}
`;

describeWith(labNeeds(), "MPI at a console", () => {
  let lab: Lab;
  const asUser = () => ({ user: "labuser", env: { DROVER_HOME: `${lab.share}/home` } }) as const;

  function start(...words: string[]) {
    const [command, ...argv] = [...lab.prefix("alpha-ctl", asUser()), ...lab.drover, ...words];
    const child = spawn(command, argv, { cwd: lab.share });
    const shown = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => {
        shown[name] += text;
      });
    }
    const status = once(child, "close").then(([code]) => code);
    const sees = (text: string) => eventually(() => expect(shown.stdout, shown.stderr).toContain(text));
    return { output: child.stdout, input: child.stdin.on("error", () => {}), shown, status, sees };
  }

  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"] });
    writeTree(lab.share, { "asks.c": PROGRAM });
    await lab.sh("alpha-ctl", "mpicc.openmpi -o openmpi asks.c && mpicc.mpich -o mpich asks.c", asUser());
  });
  afterAll(() => lab?.down());

  const run = (...words: string[]) => start("run", "-q", "--wait", "-N", "2", ...words);

  describe.concurrent("on two nodes", () => {
    afterAll(() => expectNothingLeft(lab, { sites: ["alpha"] }));

    test.for(["openmpi", "mpich"])("%s shows a prompt, gives rank 0 a long input, and labels a flood", async (mpi) => {
      const { input, shown, status, sees } = run("-n", "3", "--label", "--", `./${mpi}`);
      await sees("[0] lines? ");
      input.end(`${LINES}${" ".repeat(3_000_000)}`);
      expect(await status, shown.stderr).toBe(0);
      const lines = shown.stdout
        .replace(/^\[0\] lines\? (\n|(0:0))/, (_, __, same) => (same ? `[0] ${same}` : ""))
        .split("\n");
      for (const rank of [0, 1, 2]) {
        const own = Array.from({ length: LINES }, (_, line) => `[${rank}] ${rank}:${line}`);
        const labelled = lines.filter((line) => line.startsWith(`[${rank}] `));
        expect(own.flatMap((line, at) => (line === labelled[at] ? [] : [[line, labelled[at]]])).slice(0, 3)).toEqual(
          [],
        );
        expect(shown.stderr).toContain(`[${rank}] ${rank} read ${rank === 0 ? 3_000_000 : 0}\n`);
      }
      expect(lines).toHaveLength(3 * LINES + 1);
    });

    test("a rank of openmpi on another host waits for a slow reader, and a signal spares its filter", async () => {
      const bytes = 48 << 20;
      // At this pace mpiexec finds its pipe full between two writes, and so does not block by itself.
      const paced = 'syswrite STDOUT, "x" x 2048 and select undef, undef, undef, 1e-5 for 1..3072';
      const writes = `$0 = "flood"; ${paced}; print "x" x (1 << 20) for 7..${bytes >> 20}`;
      const flood = `trap "" USR1; kill -USR1 0; exec perl -e '${writes}'`;
      const script = `[ $PMIX_RANK = 0 ] || { hostname >&2; ${flood}; }`;
      const { output, shown, status } = run("-n", "2", "--mpi", "openmpi", "--", "sh", "-c", script);
      output.pause();
      let before = 0;
      await eventually(async () => {
        const last = before;
        before = Number(await lab.sh("alpha2", "awk '/^wchar/ { print $2 }' /proc/$(pgrep -x flood)/io"));
        expect(before).toBeGreaterThan(CONSOLE_LIMITS.pipeWindowBytes);
        expect(before).toBe(last);
      });
      output.resume();
      expect([await status, shown.stderr, shown.stdout.length]).toEqual([0, "alpha2\n", bytes]);
    });

    test("under srun, a terminal's line is edited, echoed and labelled", async () => {
      const launcher = "DROVER_MPI_LAUNCHER=srun --mpi=pmix";
      const { input, shown, status, sees } = run("-n", "2", "--tty", "--label", "-e", launcher, "--", "./openmpi");
      await sees("[0] lines? ");
      input.end("7\x7f1\r");
      expect(await status, shown.stdout + shown.stderr).toBe(0);
      const [asked, ...rest] = shown.stdout.trimEnd().split("\r\n");
      expect(asked).toBe("[0] lines? 7\b \b1");
      expect(rest.sort()).toEqual(["[0] 0 read 1", "[0] 0:0", "[1] 1 read 0", "[1] 1:0"]);
    });

    test.for(["openmpi", "mpich"])("Ctrl-C ends the ranks of %s", async (mpi) => {
      const { input, shown, status, sees } = run("-n", "2", "--tty", "--", `./${mpi}`);
      await sees("lines? ");
      input.write("\x03");
      expect(await status).not.toBe(0);
      expect(shown.stdout).toMatch(/^lines\? \^C/);
    });
  });
});
