// Runs the program itself, with the streams that the user has named.

import type { ChildProcess } from "node:child_process";
import { closeSync, createWriteStream, openSync } from "node:fs";
import { resolve } from "node:path";
import { codeOf, DroverError, InputError, messageOf } from "../../base/errors.ts";
import { FILE_CAUSES } from "../../base/text-file.ts";
import type { MpiFlavour } from "../../contracts/job-spec.ts";
import { runChild } from "./child.ts";
import { FLAVOUR_NAMES } from "./installation.ts";
import { MET_WRONG_LAUNCHER, NO_INPUT } from "./launcher.ts";
import type { Setting, Stream } from "./request.ts";
import { textIn } from "./variables.ts";

export interface Redirection {
  readonly stdio: Setting["stdio"];
  close(): void;
}

export function hasInput({ env, stdio }: Setting): boolean {
  return stdio[0] !== "ignore" || textIn(env, "I2G_MPI_APPLICATION_STDIN") !== undefined;
}

function launcherInput(setting: Setting): Stream | "pipe" {
  return hasInput(setting) ? setting.stdio[0] : NO_INPUT.launcher;
}

export function redirect({ env, cwd, stdio }: Setting): Redirection {
  const opened = new Map<string, number>();
  const close = (): void => {
    for (const file of opened.values()) closeSync(file);
  };
  const open = (variable: string, mode: "r" | "w", otherwise: Stream): Stream => {
    const name = textIn(env, `I2G_MPI_APPLICATION_${variable}`);
    if (name === undefined) return otherwise;
    const path = resolve(cwd, name);
    try {
      const file = opened.get(mode + path) ?? openSync(path, mode);
      opened.set(mode + path, file);
      return file;
    } catch (cause) {
      close();
      throw new InputError(`${name}: ${FILE_CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause)}`, { cause });
    }
  };
  return { stdio: [open("STDIN", "r", stdio[0]), open("STDOUT", "w", stdio[1]), open("STDERR", "w", stdio[2])], close };
}

/** Gives the launcher's exit status. `isVerified`: the program's MPI is known to be the launcher's. */
export async function runRanks(argv: readonly string[], setting: Setting, isVerified: boolean, flavour: MpiFlavour) {
  const [, stdout, stderr] = setting.stdio;
  if (isVerified) return runChild(argv, setting, { stdio: [launcherInput(setting), stdout, stderr] });
  const { status, metWrongLauncher } = await runWatched(argv, setting);
  if (!metWrongLauncher) return status;
  throw new DroverError(
    `the program's MPI does not fit the launcher of ${FLAVOUR_NAMES[flavour]}, and was stopped before each rank ran as ` +
      `a world of its own; ask for ${flavour === "mpich" ? "openmpi" : "mpich"}`,
  );
}

/** For a program whose MPI is not known: its standard error passes through here, to see whether it met the wrong one. */
async function runWatched(argv: readonly string[], setting: Setting) {
  const [, stdout, stderr] = setting.stdio;
  // Never a blocking write: the other end may be read by this very process.
  const sink = createWriteStream("/dev/null", stderr === "ignore" ? {} : { fd: stderr, autoClose: false });
  let recent = "";
  let metWrongLauncher = false;
  const onStart = (child: ChildProcess): void => {
    const resume = (): void => void child.stderr?.resume();
    child.stderr?.on("data", (chunk: Buffer) => {
      recent = recent.slice(-MET_WRONG_LAUNCHER.source.length) + chunk.toString("latin1");
      metWrongLauncher ||= MET_WRONG_LAUNCHER.test(recent);
      const mayWait = child.exitCode === null && child.signalCode === null;
      if (sink.writable && !sink.write(chunk) && mayWait) child.stderr?.pause();
    });
    sink.on("drain", resume).on("error", resume);
    child.once("exit", resume);
  };
  const status = await runChild(argv, setting, { stdio: [launcherInput(setting), stdout, "pipe"], onStart });
  if (sink.writable) await new Promise((done) => sink.end(done));
  return { status, metWrongLauncher };
}
