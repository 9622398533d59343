// Whether a command or a job's script starts MPI, and which. srun does not count, as it also starts other programs.

import type { JobSpec } from "../../contracts/job-spec.ts";
import { flavourOfTag } from "../../contracts/mpi-tags.ts";
import { launcherCallsIn } from "../../runner/mpi/program.ts";

type Called = JobSpec["scriptCalls"];

const LAUNCHER = /(^|\/)(mpi-start|mpirun|mpiexec)(\.\w+)?$/;
const MPI_START = /mpi[- ]start|I2G_MPI_START/;

export function mpiCalledBy(executable: string, words: readonly string[]): Called {
  return LAUNCHER.test(executable) ? flavourIn([executable, ...words].join(" ")) : undefined;
}

/** Undefined for a file that is no script, or cannot be read. */
export function mpiCalledIn(script: string): Called {
  const calls = launcherCallsIn(script).filter((line) => MPI_START.test(line) || /mpirun|mpiexec/i.test(line));
  const called = new Set(calls.map(flavourIn));
  return called.size > 1 ? "mpi" : [...called][0];
}

function flavourIn(command: string): Called {
  const suffix = /\bmpi(?:run|exec)\.(\w+)/.exec(command)?.[1];
  const option = MPI_START.test(command) ? /\s(?:-t|--flavour)[\s=]+["']?(\w+)/.exec(command)?.[1] : undefined;
  return flavourOfTag(suffix ?? option ?? "") ?? "mpi";
}
