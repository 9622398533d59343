// Sends jobs to the broker, after their input files.

import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { InputError } from "../base/errors.ts";
import { Memo } from "../base/memo.ts";
import { oneLine } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import { limitsOf, submitJobs } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import { sendInputs } from "../client/send-inputs.ts";
import { MAX_SUBMISSION_BYTES, type Submitted } from "../contracts/broker.ts";
import type { GatheredJob } from "../jobs/jdl/gather-inputs.ts";
import type { JobFile } from "../jobs/jdl/job-file.ts";
import { Progress } from "./progress.ts";

type Sendable = Pick<JobFile, "jobs" | "graph" | "obstacles">;

const ENVELOPE_BYTES = 100;

export async function send(
  session: BrokerSession,
  file: Sendable,
  hand: typeof submitJobs = submitJobs,
): Promise<Submitted> {
  const progress = new Progress();
  try {
    const gathered = await gather(session, file, progress);
    const inputs = gathered.flatMap((job) => job.inputs);
    const jobs = gathered.map((job) => ({ ...job, inputs: job.inputs.map(({ localPath: _, ...input }) => input) }));
    const graph = file.graph ?? undefined;
    if (Buffer.byteLength(JSON.stringify([jobs, graph])) > MAX_SUBMISSION_BYTES - ENVELOPE_BYTES) {
      throw new InputError(
        `these jobs take more than ${formatSize(MAX_SUBMISSION_BYTES)} to describe; send them in parts`,
      );
    }
    // With the same key, a submission that is repeated after a broken connection makes no second job.
    const key = randomUUID();
    return await session.call(async (broker) => {
      await sendInputs(broker, inputs, (bytes, totalBytes) => progress.showBytes("sending input", bytes, totalBytes));
      return await hand(broker, { key, jobs, graph });
    });
  } finally {
    progress.clear();
  }
}

async function gather(session: BrokerSession, file: Sendable, progress: Progress): Promise<GatheredJob[]> {
  // An interactive command often has no inputs, and someone waits for it.
  const isBare = file.obstacles.length === 0 && file.jobs.every(({ inputs }) => inputs.length === 0);
  if (isBare) return file.jobs.map(({ spec }) => ({ spec, inputs: [] }));
  const { gatherInputs } = await import("../jobs/jdl/gather-inputs.ts");
  return await gatherInputs(file, {
    beforeReading: (paths) => refuseLargeInputs(session, paths),
    onProgress: (bytes) => progress.showOften(() => `reading input: ${formatSize(bytes)}`),
  });
}

async function refuseLargeInputs(session: BrokerSession, jobs: readonly (readonly string[])[]): Promise<void> {
  const { maxInputBytes } = await session.call(limitsOf);
  const sizes = new Memo((path) => statSync(path).size);
  for (const paths of jobs) {
    const bytes = paths.reduce((sum, path) => sum + sizes.of(path), 0);
    if (bytes <= maxInputBytes) continue;
    const largest = paths.reduce((one, other) => (sizes.of(other) > sizes.of(one) ? other : one));
    throw new InputError(
      `InputSandbox: ${formatSize(bytes)} is more than the ${formatSize(maxInputBytes)} that a job may have (broker.max_input_size); the largest is ${oneLine(largest)}`,
    );
  }
}
