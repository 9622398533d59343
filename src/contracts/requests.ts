// What the head asks of a node: a named effector with typed parameters, never a shell string.

import * as z from "zod";
import { checkResult } from "./health.ts";
import { assignment, tuning } from "./plugins.ts";

export const effectorRequest = z.object({
  id: z.string().max(64),
  node: z.string().max(128),
  effector: z.string().max(64),
  parameters: z.unknown(),
  /** Grows each time a head starts. An agent refuses a lower one than it has seen. */
  epoch: z.number(),
  /** The run of the agent that is meant, so that no request outlives a restart. */
  incarnation: z.string().max(64),
  /** On the agent's monotonic clock, so that wrong wall clocks do not matter. */
  expiresAtMs: z.number(),
});
export type EffectorRequest = z.infer<typeof effectorRequest>;

export const effectorReply = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("done"), result: z.unknown() }),
  z.object({ kind: z.literal("refused"), cause: z.string().max(2000) }),
  z.object({ kind: z.literal("failed"), cause: z.string().max(2000) }),
]);
export type EffectorReply = z.infer<typeof effectorReply>;

export interface EffectorContract<Parameters, Result> {
  readonly name: string;
  readonly parameters: z.ZodType<Parameters>;
  readonly result: z.ZodType<Result>;
}

/** Asks a node's agent. Rejects if the agent is silent, refuses, fails or answers too late. */
export type AskNode = <Parameters, Result>(
  node: string,
  effector: EffectorContract<Parameters, Result>,
  parameters: Parameters,
  timeoutMs: number,
) => Promise<Result>;

export const nodeSettings = z.object({
  version: z.string(),
  intervalMs: z.number().min(100),
  /** As typed in the head's configuration; the agent reads them with the same schemas. */
  checks: z.array(z.unknown()),
  filters: z.array(z.unknown()),
  site: z.string().optional(),
  inventory: z.object({ packages: z.array(z.string()), mpi: z.array(z.string()) }).optional(),
  plugins: z.array(assignment).optional(),
  /** By the name of a plugin, built-in or not. */
  tuning: z.record(z.string(), tuning).optional(),
});
export type NodeSettings = z.infer<typeof nodeSettings>;

export const CONFIGURE: EffectorContract<NodeSettings, null> = {
  name: "configure",
  parameters: nodeSettings,
  result: z.null(),
};

/** Runs every check afresh. */
export const RUN_CHECKS = { name: "run-checks", parameters: z.null(), result: z.array(checkResult).max(1000) };

/** Has checks forget the faults that they remember, such as a line of the kernel log. Gives their ids. */
export const CLEAR_FAULTS = {
  name: "clear-faults",
  parameters: z.null(),
  result: z.array(z.string().max(128)).max(1000),
};
