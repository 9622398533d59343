// Runs one program on a node: as a batch job where there is a reservation, and else through its agent.

import type { CommandResult } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import type { BatchSystem, ReservedJob } from "../../batch/batch-system.ts";
import type { AskNode } from "../../contracts/requests.ts";
import { END_JOB, RUN_JOB } from "../../contracts/verification-requests.ts";

export type Launch = Omit<ReservedJob, "reservation"> & { readonly reservation: string | undefined };

export const ANSWER_TIMEOUT_MS = 15_000;

/** Never rejects. */
export async function launch(job: Launch, batch: BatchSystem, ask: AskNode): Promise<CommandResult> {
  const { reservation } = job;
  try {
    job.signal.throwIfAborted();
    if (reservation !== undefined && batch.reservations) return await batch.reservations.run({ ...job, reservation });
    return await throughAgent(job, ask);
  } catch (error) {
    return { kind: "not-started", cause: messageOf(error) };
  }
}

function throughAgent({ node, argv, timeoutMs, signal }: Launch, ask: AskNode): Promise<CommandResult> {
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      // An agent that cannot be reached ends the job at its timeout.
      ask(node, END_JOB, null, ANSWER_TIMEOUT_MS).catch(() => {});
      reject(signal.reason);
    };
    signal.addEventListener("abort", abort, { once: true });
    ask(node, RUN_JOB, { argv: [...argv], timeoutMs }, timeoutMs + ANSWER_TIMEOUT_MS)
      .then((output) => resolve({ kind: "exited", ...output }), reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}
