// A verification job on a simulated node. It starts only where Slurm would start it, and measures the truth.

import { sleep } from "../base/clock.ts";
import type { CommandResult } from "../base/command.ts";
import type { ReservedJob } from "../batch/batch-system.ts";
import type { Cluster } from "./cluster.ts";
import type { Controller } from "./controller.ts";
import { PROGRAM_SECONDS, runTestProgram } from "./test-programs.ts";

const PENDING_MS = 75_000;
const NO_OUTPUT = { stdout: "", stderr: "", truncated: false };

export async function runReservedJob(
  cluster: Cluster,
  controller: Controller,
  job: ReservedJob,
): Promise<CommandResult> {
  const node = controller.node(job.node);
  const { machine } = node;
  const { bootId } = machine;
  let ranSeconds = 0;
  for (let waitedMs = 0; waitedMs < job.timeoutMs; waitedMs += 1000) {
    const reserved = controller.reservations.get(job.reservation)?.nodes.includes(job.node);
    if (job.signal.aborted) return { kind: "signalled", signal: "SIGTERM", ...NO_OUTPUT };
    if (ranSeconds === 0) {
      const canStart = reserved && !node.drain && !node.down && controller.partitions.get(machine.partition) === "up";
      if (!canStart || waitedMs > PENDING_MS) return { kind: "not-started", cause: "the node is not available" };
    }
    if (!reserved) return exited(1, "", "srun: Job allocation has been revoked");
    if (ranSeconds > 0 && (node.down || machine.bootId !== bootId)) return exited(1, "", "srun: error: Node failure");
    if (ranSeconds === PROGRAM_SECONDS) return exited(0, runTestProgram(cluster, machine, job.argv), "");
    if (cluster.answers(machine) && (ranSeconds > 0 || controller.takesJobs(node))) ranSeconds += 1;
    await sleep(cluster.clock, 1000);
  }
  return { kind: "timed-out", afterMs: job.timeoutMs, gone: Promise.resolve(), ...NO_OUTPUT };
}

function exited(status: number, stdout: string, stderr: string): CommandResult {
  return { kind: "exited", status, stdout, stderr, truncated: false };
}
