// A job description sent as text, for clients that cannot read JDL themselves, such as the dashboard.

import * as z from "zod";
import { submission } from "./broker.ts";
import { JOB_LIMITS, sandboxFile } from "./job-spec.ts";

/** POST /broker/descriptions/check. The server opens no file: InputSandbox is matched against `files` alone. */
export const jobText = z.object({
  name: z.string().min(1).max(256).describe("Of its file: for messages, and for a job without a JobName"),
  text: z.string(),
  files: z
    .array(sandboxFile.pick({ path: true }))
    .max(JOB_LIMITS.files)
    .describe("Those on offer, as seen from the description's folder"),
});
export type JobText = z.infer<typeof jobText>;

export const jobTextReading = z.object({
  type: z.string().nullable().describe("null: it cannot be read"),
  count: z.number().describe("Of jobs"),
  jobs: z
    .array(z.object({ name: z.string(), executable: z.string(), arguments: z.array(z.string()), cpus: z.number() }))
    .describe("The first few"),
  needs: z.array(z.string()).describe("The paths of `files` that the jobs take"),
  warnings: z.array(z.string()),
  faults: z.array(z.string()).describe("Why it cannot be submitted"),
});
export type JobTextReading = z.infer<typeof jobTextReading>;

/** POST /broker/descriptions, once each file that it needs has been sent. */
export const jobTextSubmission = jobText.extend({
  key: submission.shape.key,
  files: z.array(sandboxFile).max(JOB_LIMITS.files),
});
export type JobTextSubmission = z.infer<typeof jobTextSubmission>;
