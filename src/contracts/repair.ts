// API bodies of repairs: what is being done about each node, and the pause.

import * as z from "zod";

const time = z.string().describe("ISO 8601 UTC");

const rung = z.object({
  check: z.string(),
  step: z.string(),
  state: z.enum(["ahead", "waiting", "running", "tried", "skipped"]),
  tries: z.number().describe("How often it has been begun"),
  maxTries: z.number(),
  note: z.string().nullable().describe("What it waits for, or what came of it"),
});
export type Rung = z.infer<typeof rung>;

export const nodeRepair = z.object({
  node: z.string().describe("`@head` for the head's own machine"),
  phase: z
    .string()
    .describe(
      "waiting, draining, drained, repairing, held, verifying, testing, resuming, overridden, taken-over or in-place",
    ),
  held: z.boolean().describe("It waits to be released: its phase is held, or a ladder in place has been given up"),
  reason: z.string().nullable().describe("Drover's reason in the batch system"),
  explanation: z.string().describe("What has been done, and what happens next"),
  ladder: z.array(rung).describe("The steps of its failing checks, in order"),
  deadline: time.nullable().describe("Of the step that is running"),
});
export type NodeRepair = z.infer<typeof nodeRepair>;

export const pauseRecord = z.object({ actor: z.string(), reason: z.string(), since: time });
export type PauseRecord = z.infer<typeof pauseRecord>;

export const pauseRequest = z.object({ reason: z.string().max(200).optional() });

const rateUsage = z.object({ used: z.number(), limit: z.number(), withinMs: z.number() });

/** GET /repairs, and the answer to POST /repairs/pause and /repairs/resume. */
export const repairStatus = z.object({
  mode: z.enum(["observe", "act"]),
  exceptions: z
    .array(z.string())
    .describe("The checks and partitions that have the other mode, such as `partition gpu`"),
  paused: pauseRecord.nullable(),
  cutOff: z.string().nullable().describe("Why the head takes itself to be cut off from the nodes"),
  drained: z.object({ used: z.number(), limit: z.number() }),
  reboots: rateUsage,
  powerCycles: rateUsage,
  nodes: z.array(nodeRepair),
});
export type RepairStatus = z.infer<typeof repairStatus>;
