// What the head asks of an agent in order to run verification jobs. The schemas are made on first use.

import * as z from "zod";

/** Gives the words that start Drover on the node. */
export const LOCATE_DROVER = {
  name: "locate-drover",
  parameters: z.null(),
  result: z.lazy(() => z.array(z.string().max(4096)).min(1).max(2)),
};

export const MAX_JOB_OUTPUT_BYTES = 32 * 1024;

/**
 * Runs a program under `agent.commands`, or with `selftest` the agent's own `drover selftest`, whose options `argv`
 * then is. It ends the job before it, if any.
 */
export const RUN_JOB = {
  name: "run-job",
  parameters: z.lazy(() =>
    z.object({ argv: z.array(z.string()).min(1), selftest: z.boolean(), timeoutMs: z.number().min(1).max(86_400_000) }),
  ),
  result: z.lazy(() => {
    const output = z.object({ stdout: z.string(), stderr: z.string(), truncated: z.boolean() });
    return z.discriminatedUnion("kind", [
      output.extend({ kind: z.literal("exited"), status: z.number() }),
      output.extend({ kind: z.literal("signalled"), signal: z.string() }),
      output.extend({ kind: z.literal("timed-out"), afterMs: z.number() }),
    ]);
  }),
};
export type JobRequest = z.infer<typeof RUN_JOB.parameters>;
export type JobOutput = z.infer<typeof RUN_JOB.result>;

export const END_JOB = { name: "end-job", parameters: z.null(), result: z.null() };
