// `drover mpi start`, which the runner also offers to job scripts as `mpi-start`.

import { existsSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { DroverError, InputError } from "../base/errors.ts";
import { VERSION } from "../base/package.ts";
import { oneLine } from "../base/text.ts";
import type { StageOutcome } from "../contracts/attempt.ts";
import { optionsHelp, parseCommandLine } from "../runner/mpi/options.ts";
import { startMpi } from "../runner/mpi/start.ts";
import { joinWords, switchIn } from "../runner/mpi/variables.ts";
import { note, print } from "./output.ts";

const USAGE = [
  "Usage: drover mpi start [options] [--] PROGRAM [ARGUMENT...]",
  "",
  "inside an allocation: detect, distribute, launch, collect; exits as the program did",
  "",
  "Options, as mpi-start has them; its I2G_MPI_* variables count too:",
];

/** Gives the exit status. */
export async function runMpiStart(words: readonly string[]): Promise<number> {
  const line = parseCommandLine(words);
  if (line.kind !== "start") {
    print(...(line.kind === "help" ? [...USAGE, ...optionsHelp()] : [`mpi-start (Drover ${VERSION})`]));
    return 0;
  }
  const { I2G_MPI_PRE_RUN_HOOK: pre, I2G_MPI_POST_RUN_HOOK: post } = line.variables;
  // A hook may yet write the later one.
  const firstHook = pre || post;
  if (firstHook && !existsSync(firstHook)) throw new InputError(`${firstHook}: no such file`);
  const { DROVER_MPI_REPORT: reportFile, ...env } = { ...process.env, ...line.variables };
  // Before the job, which must not run for hours and then have nowhere to report.
  if (reportFile) writeFileSync(reportFile, "");

  const stopping = new AbortController();
  let signalStatus: number | undefined;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      signalStatus ??= 128 + constants.signals[signal];
      stopping.abort(new DroverError(`stopped by ${signal}`));
    });
  }
  const stages = new Map<string, StageOutcome>();
  const isVerbose = switchIn(env, "I2G_MPI_START_VERBOSE") === true;
  const result = await startMpi({
    command: line.command,
    cwd: process.cwd(),
    env,
    stdio: [0, 1, 2],
    signal: stopping.signal,
    onStage(outcome) {
      const { stage, status, message } = outcome;
      stages.set(stage, outcome);
      const isShown = status === "failed" || status === "warning" || (isVerbose && status !== "running");
      if (isShown) note(`drover: ${stage} ${status}${message && `: ${message}`}`);
    },
    onCommand(argv) {
      if (switchIn(env, "I2G_MPI_START_DEBUG")) note(`drover: + ${oneLine(joinWords(argv), 2000)}`);
    },
  });
  if (reportFile) writeFileSync(reportFile, `${JSON.stringify({ result, stages: [...stages.values()] }, null, 2)}\n`);
  return result.kind === "exited" ? result.exitCode : (signalStatus ?? result.status);
}
