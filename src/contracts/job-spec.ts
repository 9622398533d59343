// One job as a broker takes it: what a job description comes to, whatever its dialect. Only `setup` is shell text.

import * as z from "zod";
import { MPI_FLAVOURS } from "./mpi-flavours.ts";

export { MPI_FLAVOURS, type MpiFlavour } from "./mpi-flavours.ts";

export const JOB_LIMITS = { files: 10_000, words: 10_000, text: 65_536, ad: 262_144, jobsASubmission: 10_000 } as const;

export const MAX_NAMED_DATA = 1000;

const text = z
  .string()
  .max(JOB_LIMITS.text)
  .refine((value) => !value.includes("\0"), "expected text without NUL");
const words = z.array(text).max(JOB_LIMITS.words);
const count = z.number().int().min(1).max(10_000_000);
/** What a batch system is told: never an option, and nothing that it would split. */
const plainWord = z.string().regex(/^\w[\w.@+-]{0,127}$/, "expected letters, digits and _ . @ + -");

/** Within a job's folder: it cannot lead out of it. */
export const sandboxPath = z
  .string()
  .max(1024)
  .refine(
    (path) => !/\p{Cc}/u.test(path) && path.split("/").every((part) => !["", ".", ".."].includes(part)),
    "expected a relative path without .. or control characters",
  );

export const sandboxFile = z.object({
  path: sandboxPath,
  bytes: z.number().int().min(0),
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  executable: z.boolean(),
});
export type SandboxFile = z.infer<typeof sandboxFile>;

/** `executable` is absolute, or a file in the job's folder, or failing that a bare name on the PATH. */
const command = z.object({ executable: text.min(1), arguments: words });
export type JobCommand = z.infer<typeof command>;

export const resources = z.object({
  cpus: count.describe("Slots in all"),
  hosts: count.nullable().describe("null: as the batch system likes"),
  cpusAHost: count.nullable(),
  wholeNodes: z.boolean(),
  wallSeconds: count.nullable().describe("null: the queue's default"),
  memoryBytes: z.number().int().min(1).nullable().describe("On each host"),
  gpus: z.number().int().min(0).max(1024).describe("On each host"),
  gpuModel: plainWord.nullable(),
  account: plainWord.nullable(),
  qos: plainWord.optional(),
  sbatchOptions: words.optional().describe("More options, as --name or --name=value"),
  cpusARank: count.optional().describe("cpus and cpusAHost count all of them. Default: 1"),
  ranksUnsaid: z.boolean().optional().describe("Slurm is told no number of tasks, as by a script that gives none"),
  namesQueue: z.boolean().optional().describe("So it may go beyond a site's usual partitions"),
});
export type Resources = z.infer<typeof resources>;

export function ranksOf({ cpus, cpusARank = 1 }: Resources): number {
  return Math.ceil(cpus / cpusARank);
}

const image = z.object({
  name: text.min(1).describe("A file in the job's folder, an absolute path at the site, or an address"),
  options: words.describe("For apptainer exec"),
});

/** Of output that stays at a site. It is a file's name there. */
export const dataName = z.string().regex(/^\w[\w.+-]{0,127}$/, "expected letters, digits and _ . + -");
const namedPaths = z.array(z.object({ name: dataName, path: sandboxPath })).max(MAX_NAMED_DATA);

/** What a job finds at its site, and leaves there. */
const jobData = z.object({
  siteInputs: namedPaths.describe("The job runs only where these were left"),
  siteOutputs: namedPaths,
  checkpoint: z.array(sandboxPath).max(MAX_NAMED_DATA).describe("What a retry keeps. May hold wildcards"),
});
export type JobData = z.infer<typeof jobData>;

export const CONSOLE_LABELS = ["none", "rank", "subjob"] as const;
export type ConsoleLabel = (typeof CONSOLE_LABELS)[number];

export const MAX_TERMINAL_SIDE = 10_000;
const terminalSide = z.number().int().min(1).max(MAX_TERMINAL_SIDE);
export const terminalName = z.string().regex(/^\w[\w.+-]{0,63}$/, "expected a terminal's name, such as xterm");

/** How an interactive job's streams reach whoever attaches. */
export const jobConsole = z.object({
  terminal: z.boolean().describe("Someone types at a terminal. false: pipes, byte for byte, with stderr apart"),
  term: terminalName.optional().describe("The job's TERM"),
  rows: terminalSide.optional(),
  columns: terminalSide.optional(),
  label: z.enum(CONSOLE_LABELS).describe("What opens each line of an MPI job's output"),
});
export type JobConsole = z.infer<typeof jobConsole>;

/** What happens inside the allocation. */
export const payload = command.extend({
  launch: z
    .enum(["once", "mpi", ...MPI_FLAVOURS])
    .describe("once: on the first host, however many slots it has; mpi: with whichever flavour fits the program"),
  environment: z
    .array(z.tuple([z.string().regex(/^[A-Za-z_]\w{0,255}$/), text]))
    .max(JOB_LIMITS.words)
    .describe("In order. The runner puts in the values of $NAME and of the same in braces"),
  stdin: text.nullable(),
  stdout: text.nullable().describe("null: kept, but only for `job logs`"),
  stderr: text.nullable(),
  prologue: command.nullable(),
  epilogue: command.nullable(),
  outputs: z.array(sandboxPath).max(JOB_LIMITS.files).describe("May hold wildcards"),
  setup: words.optional().describe("Lines for a login shell, whose environment the job gets"),
  launcher: words.min(1).optional().describe("Starts MPI's ranks"),
  image: image.optional().describe("The container of the executable"),
  batchScript: z
    .object({
      chdir: text.nullable().describe("Where it starts; null: in the job's folder"),
      folders: z.array(sandboxPath).max(JOB_LIMITS.files).describe("Made before it starts"),
    })
    .optional()
    .describe("The executable was written for sbatch, and the streams' names are its patterns"),

  data: jobData.optional(),
  console: jobConsole.optional().describe("It marks an interactive job"),
  performanceLoss: z
    .number()
    .int()
    .min(0)
    .max(100)
    .optional()
    .describe("In percent. A batch job offers a second slot, and gives up this much; an interactive one takes no more"),
});
export type Payload = z.infer<typeof payload>;

const atSite = z.object({
  site: z.string().max(256),
  account: plainWord.optional(),
  ...resources.pick({ qos: true, sbatchOptions: true }).shape,
  ...payload.pick({ setup: true, launcher: true, image: true }).shape,
});
export type AtSite = z.infer<typeof atSite>;

export const jobSpec = z.object({
  name: z.string().max(256),
  payload,
  resources,
  vo: z.string().max(256).nullable(),
  requirements: text.nullable().describe("The user's own, as a ClassAd expression; the broker adds to it"),
  rank: text.nullable(),
  fuzzyRank: z.boolean(),
  isProbe: z.boolean().optional().describe("It tests its site, which its failure does not put aside"),
  ignoreProbes: z.boolean().optional().describe("It may go where an MPI probe is CRITICAL"),
  scriptCalls: z
    .enum(["mpi", ...MPI_FLAVOURS])
    .optional()
    .describe("The MPI that its executable starts, where the submitter has read that"),
  ad: z.string().max(JOB_LIMITS.ad).describe("The job's attributes as a ClassAd, which those two may refer to"),
  retries: z.object({ deep: z.number().int().min(0).max(100), shallow: z.number().int().min(0).max(100) }),
  expiresAt: z.iso.datetime().nullable().describe("When it stops waiting for a queue that matches; null: after a day"),
  atSites: z.array(atSite).max(1000).optional().describe("What differs at these sites"),
  wait: z.boolean().optional().describe("An interactive job may queue, where it cannot start at once"),
  span: z.boolean().optional().describe("Its ranks may be spread over several sites"),
});
export type JobSpec = z.infer<typeof jobSpec>;
