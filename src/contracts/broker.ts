// The broker's API under /api/v1/broker. A head and a user's own broker serve the same.

import * as z from "zod";
import { stageOutcome } from "./attempt.ts";
import { JOB_LIMITS, jobSpec, sandboxFile } from "./job-spec.ts";
import { workflowGraph } from "./workflow-graph.ts";

const time = z.string().describe("ISO 8601 UTC");

export const JOB_STATES = ["submitted", "waiting", "scheduled", "running", "done", "aborted", "cancelled"] as const;
export type JobState = (typeof JOB_STATES)[number];

export function isOver(state: JobState): boolean {
  return state === "done" || state === "aborted" || state === "cancelled";
}

/** Whose a job is. */
export interface Owner {
  /** Stands for the issuer, kind and name of the identity. Jobs with the same key belong to the same person. */
  readonly key: string;
  /** For people. */
  readonly name: string;
  /** On the broker's machine; null for someone who has none. */
  readonly account: string | null;
  /** The account that runs the broker, which alone may use directly reached sites. */
  readonly runsBroker: boolean;
}

/** A person who is mapped to another account has other folders and rights at a site. */
export function keyAtSites({ key, account, runsBroker }: Owner): string {
  return JSON.stringify([key, account, runsBroker]);
}

/** POST /broker/jobs, once each input has been sent with PUT /broker/files/SHA256. */
export const submission = z.object({
  key: z.string().min(8).max(64).describe("Chosen by the client; the same key again gives the same jobs"),
  jobs: z
    .array(z.object({ spec: jobSpec, inputs: z.array(sandboxFile).max(JOB_LIMITS.files) }))
    .min(1)
    .max(JOB_LIMITS.jobsASubmission),
  graph: workflowGraph.optional(),
});
export type Submission = z.infer<typeof submission>;

export const submitted = z.object({
  id: z.string().describe("The job, or for several their group"),
  jobs: z.array(z.string()),
});
export type Submitted = z.infer<typeof submitted>;

export const attemptView = z.object({
  number: z.number(),
  site: z.string(),
  queue: z.string(),
  subCluster: z.string().nullable(),
  batchId: z.string().nullable(),
  hosts: z.string().nullable(),
  outcome: z
    .enum(["open", "exited", "shallow", "deep", "withdrawn", "cancelled"])
    .describe(
      "shallow: it failed before the payload started; deep: after; withdrawn: it never ran, and is not counted",
    ),
  reason: z.string().nullable(),
  startedAt: time,
  endedAt: time.nullable(),
  part: z
    .object({
      lead: z.number().describe("The attempt that has rank 0 and the job's logs. Its outcome is that of the whole set"),
      index: z.number().describe("0 is the lead; ranks are numbered through the parts in order"),
      count: z.number(),
      cpus: z.number(),
    })
    .optional()
    .describe("Of a job over several sites, which has an attempt at each"),
  stages: z.array(stageOutcome),
  guestOf: z.string().optional().describe("The batch job whose slot it shares"),
  performanceLoss: z.number().optional().describe("What that job gives up, in percent"),
  overtakes: z.boolean().optional().describe("It is in a partition that suspends other jobs"),
});
export type AttemptView = z.infer<typeof attemptView>;

export const jobSummary = z.object({
  id: z.string(),
  group: z.string().nullable().describe("Of the jobs that were submitted together"),
  name: z.string(),
  owner: z.string(),
  state: z.enum(JOB_STATES),
  exitCode: z.number().nullable(),
  reason: z.string().nullable().describe("Why it waits, is unknown, or was aborted"),
  unknown: z.boolean().describe("Its site cannot be reached; the state is the last that was seen"),
  site: z.string().nullable().describe("Several are joined with +"),
  cpus: z.number(),
  submittedAt: time,
  endedAt: time.nullable(),
  guestOf: z.string().optional().describe("The batch job whose slot it is sharing"),
});
export type JobSummary = z.infer<typeof jobSummary>;

export const jobDetail = jobSummary.extend({
  executable: z.string(),
  arguments: z.array(z.string()),
  interactive: z.boolean().optional().describe("It has a console"),
  attempts: z.array(attemptView),
  timeline: z.array(z.object({ time, state: z.enum(JOB_STATES), attempt: z.number().nullable(), message: z.string() })),
  transfer: z.object({ direction: z.enum(["in", "out"]), bytes: z.number(), totalBytes: z.number() }).nullable(),
  outputs: z.array(sandboxFile).describe("Those that can be retrieved"),
  warnings: z.array(z.string()),
});
export type JobDetail = z.infer<typeof jobDetail>;

const place = z.object({ id: z.string(), site: z.string(), queue: z.string(), subCluster: z.string().nullable() });

const prospect = z.object({
  startSeconds: z.number().nullable().describe("The expected wait in the queue"),
  startFrom: z.enum(["asked", "published"]).describe("asked: the batch system's answer for this very job"),
  missingBytes: z.number().describe("Of the large inputs that the site lacks"),
  transferSeconds: z.number(),
  rateFrom: z.enum(["link", "transfers", "assumed"]).nullable(),
});
export type Prospect = z.infer<typeof prospect>;

const closedSite = z.object({
  site: z.string(),
  cause: z.enum(["unread", "empty", "aside", "unreachable"]).describe("aside: it comes back by itself"),
  because: z.string(),
});
export type ClosedSite = z.infer<typeof closedSite>;

export const matchQuestion = jobSpec.extend({ inputs: z.array(sandboxFile).max(JOB_LIMITS.files).optional() });
export type MatchQuestion = z.infer<typeof matchQuestion>;

/** doubtful: the queue looks full, but its figures may be old. */
export const WAYS_TO_START = ["free", "shared", "doubtful", "overtaking"] as const;

const atOnce = z.object({
  ways: z
    .array(
      z.object({
        way: z.enum(WAYS_TO_START),
        site: z.string(),
        queue: z.string(),
        freeCpus: z.number(),
        ...attemptView.pick({ guestOf: true, performanceLoss: true }).shape,
      }),
    )
    .describe("In the order in which they would be tried"),
  unfitSlots: z.array(z.object({ job: z.string(), site: z.string(), because: z.string() })),
});

const matchedSet = z.object({
  parts: z.array(place.extend({ cpus: z.number() })).describe("The lead first"),
  rank: z.number().nullable(),
  isEstimate: z.boolean().describe("The rank rests on assumed figures, for want of measured ones"),
  bytesPerSecond: z.number().nullable().describe("Of its slowest link; null unless all are measured"),
  rttSeconds: z.number().nullable().describe("Of its longest"),
  doubts: z.array(z.string()).describe("Why it comes after other sets, whatever their size and rank"),
});
export type MatchedSet = z.infer<typeof matchedSet>;

/** POST /broker/match, with a JobSpec and perhaps its inputs, which need not have been sent. */
export const matchAnswer = z.object({
  matches: z
    .array(place.extend({ rank: z.number().nullable(), prospect: prospect.optional() }))
    .describe("Best first; null: Rank is no number"),
  rejected: z.array(
    place.extend({
      failed: z.array(z.object({ clause: z.string(), because: z.string() })).describe("Each clause that is not true"),
    }),
  ),
  atOnce: atOnce.optional().describe("For an interactive job"),
  sets: z
    .array(matchedSet)
    .optional()
    .describe("For a job that may span sites: those with enough free CPUs, best first"),
  closedSites: z.array(closedSite).optional().describe("Those that take no job of the asker's now"),
  cpuMs: z.number().describe("For Requirements and Rank alone"),
  warnings: z.array(z.string()),
});
export type MatchAnswer = z.infer<typeof matchAnswer>;

/** POST /broker/files/missing takes checksums, and gives those that still have to be sent. */
export const checksums = z.object({ sums: z.array(sandboxFile.shape.sha256).max(JOB_LIMITS.files) });
export type Checksums = z.infer<typeof checksums>;

export const MAX_SUBMISSION_BYTES = 64 << 20;

/** GET /broker/limits, so that a client need not read and send what would be refused. */
export const brokerLimits = z.object({ maxInputBytes: z.number().describe("Of one job") });
export type BrokerLimits = z.infer<typeof brokerLimits>;

/** GET /broker/jobs */
export const brokerJobQuery = z.object({
  group: z.string().max(64).optional(),
  state: z
    .string()
    .transform((typed) => typed.split(","))
    .pipe(z.array(z.enum(JOB_STATES)))
    .optional()
    .describe("States, with commas between"),
  everyone: z.stringbool().optional().describe("For operators"),
  limit: z.coerce.number().int().min(1).max(100_000).default(100),
});

/** GET /broker/jobs/ID/next?seen=VERSION answers once the job differs from that version, or after 10 s. */
export const jobNews = z.object({ version: z.string(), job: jobDetail });
export type JobNews = z.infer<typeof jobNews>;
