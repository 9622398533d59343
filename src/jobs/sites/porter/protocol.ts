// What a broker and the porter say to each other. One run of the porter serves one request.
//
//     standard input    a PorterRequest as one line of JSON; for `submit` then the bytes of the `travellingInputs`
//     standard output   anything, such as a login banner; a line with the request's marker; a Reply as one line of
//                       JSON; for the `read-` errands then as many bytes as the reply says
//
// After the reply to `relay`, both streams are the trunk of ../relay/.

import * as z from "zod";
import { attemptId, attemptOrders, attemptReport, LOG_STREAMS, wantedFile } from "../../../contracts/attempt.ts";
import { batchJob, batchNode, batchPartition } from "../../../contracts/batch.ts";
import { sandboxPath } from "../../../contracts/job-spec.ts";
import { dataRequest } from "../../../contracts/site-data.ts";
import type { SiteHabits } from "../../../contracts/site-habits.ts";
import { BATCH_KINDS } from "../../../contracts/site-list.ts";
import type { RelaySettings } from "../../../contracts/site-relay.ts";

export const MAX_LINE_BYTES = 256 << 20;

/** As in an entry of `sites:`. Without `batch` it is detected there. */
const porterSettings = z.object({
  batch: z.enum(BATCH_KINDS).optional(),
  workdir: z.string().optional(),
  node: z.string().optional(),
  environment: z.array(z.string()).readonly().optional(),
  scratch: z.string().optional(),
  cache: z.number().min(0).optional(),
  cpus: z.number().int().min(1).optional(),
  relay: z.custom<RelaySettings>().optional(),
  habits: z.custom<SiteHabits>().optional(),
  /** The jobs are those of a head's user, who cannot change what the site sets. */
  forGuest: z.boolean().optional(),
  overtaking: z.object({ partition: z.string(), maxSeconds: z.int().min(1) }).optional(),
});
export type PorterSettings = z.infer<typeof porterSettings>;

const attempts = z.array(z.object({ id: attemptId, batchId: z.string().max(256).nullable() })).readonly();

const errand = z.discriminatedUnion("verb", [
  z.object({ verb: z.literal("install") }),
  z.object({ verb: z.literal("describe") }),
  z.object({ verb: z.literal("relay") }),
  z.object({ verb: z.literal("submit"), orders: attemptOrders }),
  z.object({ verb: z.literal("poll"), attempts }),
  z.object({ verb: z.literal("revoke"), ids: z.array(attemptId).readonly() }),
  z.object({ verb: z.literal("cancel"), attempts }),
  z.object({ verb: z.literal("read-log"), id: attemptId, stream: z.enum(LOG_STREAMS), offset: z.int().min(0) }),
  z.object({ verb: z.literal("read-output"), id: attemptId, path: sandboxPath }),
  z.object({ verb: z.literal("read-files"), files: z.array(wantedFile).readonly() }),
  z.object({ verb: z.literal("data"), request: dataRequest }),
  z.object({ verb: z.literal("clean"), ids: z.array(attemptId).readonly() }),
]);
export type Errand = z.infer<typeof errand>;

export const porterRequest = z.object({ marker: z.string().regex(/^[\w-]{1,64}$/), settings: porterSettings, errand });
export type PorterRequest = z.infer<typeof porterRequest>;

export const reply = z.discriminatedUnion("kind", [
  /** Without a number of bytes, what follows says itself where it ends. */
  z.object({ kind: z.literal("done"), value: z.unknown(), bytes: z.int().min(0).nullable() }),
  z.object({ kind: z.literal("refused"), message: z.string(), fault: z.enum(["site", "owner", "job"]) }),
  /** What it has done is not known. */
  z.object({ kind: z.literal("failed"), message: z.string() }),
]);
export type Reply = z.infer<typeof reply>;

export const description = z.object({
  batch: z.object({
    system: z.string(),
    version: z.string().optional(),
    nodes: z.array(batchNode).readonly(),
    partitions: z.array(batchPartition).readonly(),
    jobs: z.array(batchJob).readonly().optional(),
  }),
  mpi: z.array(z.object({ flavour: z.string(), version: z.string().optional() })),
});
export type Description = z.infer<typeof description>;

export const reports = z.array(attemptReport);
