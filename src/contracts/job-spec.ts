// One job as a broker takes it: what a job description comes to, whatever its dialect. Nothing in it is shell text.

import * as z from "zod";

export const JOB_LIMITS = { files: 10_000, words: 10_000, text: 65_536, ad: 262_144, jobsASubmission: 10_000 } as const;

export const MPI_FLAVOURS = ["openmpi", "mpich"] as const;
export type MpiFlavour = (typeof MPI_FLAVOURS)[number];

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
  cpus: count.describe("Slots in all; one rank each"),
  hosts: count.nullable().describe("null: as the batch system likes"),
  cpusAHost: count.nullable(),
  wholeNodes: z.boolean(),
  wallSeconds: count.nullable().describe("null: the queue's default"),
  memoryBytes: z.number().int().min(1).nullable().describe("On each host"),
  gpus: z.number().int().min(0).max(1024).describe("On each host"),
  gpuModel: plainWord.nullable(),
  account: plainWord.nullable(),
});
export type Resources = z.infer<typeof resources>;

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
});
export type Payload = z.infer<typeof payload>;

export const jobSpec = z.object({
  name: z.string().max(256),
  payload,
  resources,
  vo: z.string().max(256).nullable(),
  requirements: text.nullable().describe("The user's own, as a ClassAd expression; the broker adds to it"),
  rank: text.nullable(),
  fuzzyRank: z.boolean(),
  ad: z.string().max(JOB_LIMITS.ad).describe("The job's attributes as a ClassAd, which those two may refer to"),
  retries: z.object({ deep: z.number().int().min(0).max(100), shallow: z.number().int().min(0).max(100) }),
  expiresAt: z.iso.datetime().nullable().describe("When it stops waiting for a queue that matches; null: after a day"),
});
export type JobSpec = z.infer<typeof jobSpec>;
