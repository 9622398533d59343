// Reads an output of a job that is over: from the broker's disk, or from the site if it was left there.

import type { Readable } from "node:stream";
import { NotFoundError } from "../../base/errors.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import { resultsOf } from "../coallocation/set-results.ts";
import type { BrokerContext } from "./context.ts";
import { idOfAttempt, type Job } from "./job.ts";

export async function openOutput({ results, sites }: BrokerContext, job: Job, output: SandboxFile): Promise<Readable> {
  const { attempt, path = output.path } =
    resultsOf(job, job.attempts.at(-1)).find(({ file }) => file.path === output.path) ?? {};
  const kept = attempt && results.read(job, attempt, output.sha256);
  if (kept) return kept;
  if (attempt?.phase !== "left") throw new NotFoundError(`job ${job.id}: the broker's copy of ${output.path} is gone`);
  return await sites.open(attempt.site, job.owner).readOutput(idOfAttempt(job, attempt), path);
}
