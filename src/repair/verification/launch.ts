// Runs one program on a node: as a batch job where there is a reservation, and else through its agent.

import type { CommandResult } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import type { BatchSystem, ReservedJob } from "../../batch/batch-system.ts";
import type { AskNode } from "../../contracts/requests.ts";
import { END_JOB, LOCATE_DROVER, RUN_JOB } from "../../contracts/verification-requests.ts";

export interface Launch extends Omit<ReservedJob, "reservation"> {
  readonly reservation: string | undefined;
  /** `argv` is only the options of `drover selftest`, which is run wherever the node has it installed. */
  readonly selftest?: boolean;
}

const ANSWER_TIMEOUT_MS = 15_000;

/** Never rejects. */
export async function launch(job: Launch, batch: BatchSystem, ask: AskNode): Promise<CommandResult> {
  const { node, reservation } = job;
  try {
    job.signal.throwIfAborted();
    if (reservation === undefined || !batch.reservations || !(await hasOpenPartition(node, batch))) {
      return await throughAgent(job, ask);
    }
    const before = job.selftest ? [...(await ask(node, LOCATE_DROVER, null, ANSWER_TIMEOUT_MS)), "selftest"] : [];
    return await batch.reservations.run({ ...job, reservation, argv: [...before, ...job.argv] });
  } catch (error) {
    return { kind: "not-started", cause: messageOf(error) };
  }
}

/** After an outage the partitions stay down until the nodes are verified, and no batch job starts in one that is. */
async function hasOpenPartition(node: string, batch: BatchSystem): Promise<boolean> {
  const [nodes, partitions] = await Promise.all([batch.nodes(), batch.partitions()]);
  const own = nodes.find(({ name }) => name === node)?.partitions ?? [];
  return partitions.some(({ name, state }) => state === "up" && own.includes(name));
}

function throughAgent(job: Launch, ask: AskNode): Promise<CommandResult> {
  const { node, argv, selftest = false, timeoutMs, signal } = job;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => {
      // An agent that cannot be reached ends the job at its timeout.
      ask(node, END_JOB, null, ANSWER_TIMEOUT_MS).catch(() => {});
      reject(signal.reason);
    };
    signal.addEventListener("abort", abort, { once: true });
    ask(node, RUN_JOB, { argv: [...argv], selftest, timeoutMs }, timeoutMs + ANSWER_TIMEOUT_MS)
      .then((end) => resolve(end.kind === "timed-out" ? { ...end, gone: Promise.resolve() } : end), reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}
