// What an account keeps at a site between jobs, and what a site is asked about that and about a job's start.

import * as z from "zod";
import { attemptOrder } from "./attempt.ts";
import { JOB_LIMITS, sandboxFile } from "./job-spec.ts";

/** A smaller input travels with its job, which costs less than asking for it. */
export const CACHED_FROM_BYTES = 1 << 20;
/** A runner's reason begins so. The next attempt sends the input again, so it says nothing against the site. */
export const CACHE_LOSS = "an input is gone from the site's cache, or damaged there";
/** So many digits of a checksum are shown, and are enough to name it. */
export const SHORT_SUM = 12;
export const MAX_ESTIMATES = 8;
export const MAX_HOLDINGS = 100_000;

const sum = sandboxFile.shape.sha256;
const sums = z.array(sum).max(MAX_HOLDINGS);
const files = z.array(sandboxFile).max(MAX_HOLDINGS);
const names = z.array(z.string().min(1).max(1024)).min(1).max(JOB_LIMITS.files);

export const holding = z.object({
  kind: z
    .enum(["cached", "staged", "output", "checkpoint"])
    .describe("cached: an input that gives way to others; staged: one that stays; output: left by SiteOutput"),
  name: z.string().max(1024).describe("Of a checkpoint: its job's id"),
  sha256: sum.nullable(),
  bytes: z.number().min(0),
  time: z.iso
    .datetime()
    .describe("An input's last use, when an output's attempt was sent, or when a checkpoint was kept"),
  job: z.string().max(32).nullable().describe("The job that left it"),
  path: z.string().max(4096).describe("At the site"),
});
export type Holding = z.infer<typeof holding>;

/** By its name, by a folder in its name, or by its checksum. */
export function isCalled({ name, sha256 }: Holding, typed: string): boolean {
  if (`${name}/`.startsWith(typed.endsWith("/") ? typed : `${typed}/`)) return true;
  return typed.length >= SHORT_SUM && (sha256?.startsWith(typed) ?? false);
}

export const dataRequest = z.discriminatedUnion("ask", [
  z.object({ ask: z.literal("list") }),
  /** Which of them are there, and which would fit. With `stays`, they are staged. */
  z.object({ ask: z.literal("offer"), files, stays: z.boolean() }),
  /** The bytes of `files` follow, in their order. `beside` are those that were there already. */
  z.object({ ask: z.literal("put"), files, beside: sums, stays: z.boolean() }),
  z.object({ ask: z.literal("remove"), names }),
  /** Nothing is submitted. */
  z.object({ ask: z.literal("estimate"), orders: z.array(attemptOrder).max(MAX_ESTIMATES) }),
]);
export type DataRequest = z.infer<typeof dataRequest>;

export const startEstimate = z.union([
  z.object({ seconds: z.number().min(0) }),
  z.object({ refusal: z.string().max(2000) }),
  z.null().describe("The batch system does not say"),
]);
export type StartEstimate = z.infer<typeof startEstimate>;

const holdings = z.array(holding).max(MAX_HOLDINGS);

export const DATA_ANSWERS = {
  list: z.object({ holdings, cacheBytes: z.number().min(0).describe("The most that inputs may take") }),
  offer: z.object({ present: sums, wanted: sums }),
  put: z.object({ present: sums.describe("Of `files` and `beside`") }),
  remove: z.object({ removed: holdings, inUse: holdings }),
  estimate: z.array(startEstimate).max(MAX_ESTIMATES),
} as const;
export type DataAnswer<Ask extends DataRequest["ask"]> = z.infer<(typeof DATA_ANSWERS)[Ask]>;

const site = z.string().min(1).max(256);
const error = z.string().nullable().describe("Why the site has not answered");

/** GET /broker/data */
export const dataQuery = z.object({ site: site.optional() });
export const dataListing = z.array(z.object({ site, error, holdings, cacheBytes: z.number().nullable() }));
export type DataListing = z.infer<typeof dataListing>;

/** POST /broker/data/stage, once each file has been sent with PUT /broker/files/SHA256. Repeat it until it is done. */
export const stageRequest = z.object({ site, files: files.min(1) });
export type StageRequest = z.infer<typeof stageRequest>;
export const stageProgress = z.object({ done: z.boolean(), sentBytes: z.number(), totalBytes: z.number() });
export type StageProgress = z.infer<typeof stageProgress>;

/** POST /broker/data/remove */
export const removalRequest = z.object({ site: site.optional(), names });
export type RemovalRequest = z.infer<typeof removalRequest>;
export const removals = z.array(DATA_ANSWERS.remove.extend({ site, error }));
export type Removals = z.infer<typeof removals>;
