// Compiles and runs allreduce.c, with one rank pinned to each of the given CPUs.

import { join } from "node:path";
import { packagePath } from "../../src/base/package.ts";
import { outputOf, runToEnd } from "../support/processes.ts";

export interface LoopResult {
  readonly callUs: number;
  /** The share of the time that went in calls of more than STALL_US. */
  readonly stalledPercent: number;
}

export type Loop = (settleMs: number, measureMs: number) => Promise<LoopResult>;

const STALL_US = 50;
// Shared memory and loopback only. Another MPI ignores these.
const OPEN_MPI = {
  OMPI_ALLOW_RUN_AS_ROOT: "1",
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1",
  OMPI_MCA_pml: "ob1",
  OMPI_MCA_btl: "self,vader",
  OMPI_MCA_oob_tcp_if_include: "lo",
  OMPI_MCA_hwloc_base_use_hwthreads_as_cpus: "1",
};

export function buildLoop(dir: string, cpus: readonly number[]): Loop {
  const program = join(dir, "allreduce");
  // Sites keep MPI outside the system's folders.
  const env = { ...OPEN_MPI, PATH: process.env.PATH ?? "", HOME: dir, TMPDIR: dir };
  runToEnd({ argv: ["mpicc", "-O2", "-o", program, packagePath("bench", "noise", "allreduce.c")], env });
  return async (settleMs, measureMs) => {
    const words = [settleMs, measureMs, STALL_US, ...cpus].map(String);
    const printed = await outputOf({ argv: ["mpirun", "-n", `${cpus.length}`, program, ...words], env });
    const [calls, seconds, stalled] = printed.split(" ").map(Number);
    if (!calls || !seconds || stalled === undefined) throw new Error(`the MPI loop printed: ${printed}`);
    return { callUs: (1e6 * seconds) / calls, stalledPercent: (100 * stalled) / seconds };
  };
}
