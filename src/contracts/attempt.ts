// One attempt to run a job at one site: what the site is told, and what it tells.
//
// At the site an attempt is a folder, named by its id:
//
//     order.json    an AttemptOrder
//     work/         the input sandbox; the job runs here
//     claim         made once, atomically, with its content: "runner" or "revoked". Only the first to make it counts
//     record.json   a RunRecord, replaced atomically by the runner
//     stdout stderr the payload's streams as they are written, also where it has given them other names
//     console       of an interactive job that has ended: the output that no console had read
//     batch.log     what the batch system and the runner say
//     pid           on the local machine: the leader of the job's process group

import * as z from "zod";
import { JOB_LIMITS, payload, resources, sandboxFile, sandboxPath } from "./job-spec.ts";
import { spanOrder } from "./span.ts";
import { awaitedAttempt, WORKFLOW_LIMITS } from "./workflow-graph.ts";

/** A job's id and the attempt's number. */
export const attemptId = z.string().regex(/^[a-z0-9]{6,32}-\d{1,4}$/);

export const attemptOrder = z.object({
  id: attemptId,
  jobId: z.string().max(32),
  name: z.string().max(256),
  queue: z.string().max(256),
  subCluster: z.string().max(256).nullable(),
  hostlist: z.string().max(1_000_000).nullable().describe("The only nodes that it may get; null: any of the queue"),
  vo: z.string().max(256).nullable(),
  resources,
  payload,
  inputs: z.array(sandboxFile).max(JOB_LIMITS.files),
  cached: z.array(sandboxFile).max(JOB_LIMITS.files).optional().describe("Further inputs, from the site's cache"),
  sentAt: z.iso.datetime().optional().describe("By the broker's clock; it dates what the job leaves at the site"),
  startsOverAfter: z.number().int().optional().describe("The checkpoints of attempts up to this one are not used"),
  after: z.array(awaitedAttempt).max(WORKFLOW_LIMITS.parentsAhead).optional(),
  span: spanOrder.optional().describe("It is one part of an MPI job over several sites"),
  immediate: z
    .object({ looksFree: z.boolean().describe("By the site's ads, for a batch system that cannot say at once") })
    .optional()
    .describe("It starts now or not at all"),
  guestOf: attemptId
    .optional()
    .describe("It runs in this attempt's second slot. With `immediate`, only if the queue has no free slots"),
});
export type AttemptOrder = z.infer<typeof attemptOrder>;

export const MPI_STAGES = ["scheduler", "flavour", "pre-hook", "distribute", "launch", "collect", "post-hook"] as const;
export const RUN_STAGES = [
  "stage-in",
  "setup",
  "prologue",
  "image",
  "console",
  "payload",
  ...MPI_STAGES,
  "epilogue",
  "stage-out",
] as const;

export const stageOutcome = z.object({
  stage: z.enum(RUN_STAGES),
  status: z.enum(["running", "ok", "warning", "failed", "skipped"]),
  message: z.string().max(2000),
  time: z.iso.datetime().describe("When it began"),
});
export type StageOutcome = z.infer<typeof stageOutcome>;

const runEnd = z.discriminatedUnion("kind", [
  /** The payload's own result, whatever it is. A signal of its own making counts as 128 and its number. */
  z.object({ kind: z.literal("exited"), exitCode: z.number().int() }),
  /** Shallow or deep, as `payloadStarted` says. */
  z.object({ kind: z.literal("failed"), reason: z.string().max(2000) }),
]);

export const runRecord = z.object({
  hosts: z.string().max(1_000_000).describe("A hostlist"),
  payloadStarted: z.boolean().describe("Recorded before it starts"),
  stages: z.array(stageOutcome).max(50),
  end: runEnd.nullable().describe("Recorded last, when no process of the job is left"),
  outputs: z.array(sandboxFile).max(JOB_LIMITS.files),
  warnings: z.array(z.string().max(2000)).max(100).describe("Such as an output that was not made"),
  checkpoint: z
    .enum(["open", "written", "unchanged"])
    .optional()
    .describe("Of a job that has Checkpoint files. open: the runner has not looked at them since the start"),
});
export type RunRecord = z.infer<typeof runRecord>;

export const BATCH_ENDS = ["completed", "failed", "node-failed", "out-of-memory", "timed-out", "cancelled"] as const;

/** The batch system is read before the folder, so a job that is over there has left all that it ever will. */
export const attemptReport = z.object({
  id: attemptId,
  batchId: z.string().max(256).nullable().describe("Also where the broker has lost it"),
  batch: z
    .enum(["pending", "running", ...BATCH_ENDS, "absent"])
    .describe("absent: the batch system answers, and has never had it or has forgotten it"),
  detail: z.string().max(2000).describe("Why it is pending, or the last of batch.log"),
  claim: z.enum(["none", "runner", "revoked"]),
  record: runRecord.nullable(),
  folderGone: z.boolean().optional().describe("It has no folder in the workdir, and none was cleaned up"),
  asGuest: z.boolean().optional().describe("It shares the slot of its order's `guestOf`, whose batch id it has"),
});
export type AttemptReport = z.infer<typeof attemptReport>;

export const LOG_STREAMS = ["stdout", "stderr"] as const;
export type LogStream = (typeof LOG_STREAMS)[number];
const KEPT_STREAMS = [...LOG_STREAMS, "console"] as const;
export type KeptStream = (typeof KEPT_STREAMS)[number];

/** The most that one call submits, or whose files it reads. */
export const ATTEMPTS_A_CALL = 1000;
export const attemptOrders = z.array(attemptOrder).min(1).max(ATTEMPTS_A_CALL).readonly();

const message = z.string().max(2000);

/** What a site has done with an order. */
export const receipt = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("accepted"), batchId: z.string().max(256), asGuest: z.boolean().optional() }),
  /** It was to start at once, and cannot. Nothing of it is left at the site. */
  z.object({ kind: z.literal("busy"), message }),
  z.object({ kind: z.literal("refused"), fault: z.enum(["site", "owner", "job"]), message }),
  /** Nothing of it is at the site, and its id may be submitted again. `full`: a limit on jobs is in the way. */
  z.object({ kind: z.literal("deferred"), full: z.boolean(), message }),
  /** What it has done is not known. */
  z.object({ kind: z.literal("failed"), message }),
]);
export type Receipt = z.infer<typeof receipt>;

/** Who has an attempt's claim; null if it could not be taken. */
export const claimHolder = z.enum(["runner", "revoked"]).nullable();
export type ClaimHolder = z.infer<typeof claimHolder>;

/** An attempt whose folder could not be removed. */
export const leftFolder = z.object({ id: attemptId, message });
export type LeftFolder = z.infer<typeof leftFolder>;

export const wantedFile = z.union([
  z.object({ id: attemptId, stream: z.enum(KEPT_STREAMS) }),
  z.object({ id: attemptId, path: sandboxPath }),
]);
export type WantedFile = z.infer<typeof wantedFile>;
