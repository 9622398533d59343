// `drover job submit`.

import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { InputError, messageOf } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import { submitJobs } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import { hasSucceeded } from "../client/job-group.ts";
import { sendInputs } from "../client/send-inputs.ts";
import type { Submitted } from "../contracts/broker.ts";
import { gatherInputs } from "../jobs/jdl/gather-inputs.ts";
import { type Dialect, type JobFile, readJobFile } from "../jobs/jdl/job-file.ts";
import { brokerFor } from "./job-broker.ts";
import { fetchOutput } from "./job-output-run.ts";
import { waitForEnd } from "./job-wait.ts";
import { type JsonOption, note, print, report } from "./output.ts";
import { Progress } from "./progress.ts";

interface Flags extends JsonOption {
  readonly dialect?: Dialect;
  readonly wait?: boolean;
  readonly dir?: string;
}

export async function submit(path: string, flags: Flags, configFile: string | undefined): Promise<void> {
  const { dialect, dir } = flags;
  const file = readJobFile(path, { dialect });
  if (file.warnings.length > 0) note(...file.warnings);
  if (dir !== undefined) prepareFolder(dir);
  const session = brokerFor(configFile, { placesJobs: true });
  const submitted = await send(session, file);
  if (submitted.jobs.length > 1) note(`${submitted.id} is a group of ${plural(submitted.jobs.length, "job")}`);
  if (!flags.wait && dir === undefined) return report(flags, submitted, () => [submitted.id]);

  if (!flags.json) print(submitted.id);
  const ended = await waitForEnd(session, submitted.id);
  const files = dir === undefined ? undefined : await fetchOutput(session, ended, dir);
  if (flags.json) print(JSON.stringify({ ...ended, files }, null, 2));
  else if (files?.length) note(`${plural(files.length, "file")} in ${dir}`);
  if (!hasSucceeded(ended)) process.exitCode = 1;
}

/** Now, and not after hours of waiting. */
function prepareFolder(dir: string): void {
  try {
    mkdirSync(dir, { recursive: true });
  } catch (cause) {
    throw new InputError(`--dir: ${messageOf(cause)}`, { cause });
  }
}

async function send(session: BrokerSession, file: JobFile): Promise<Submitted> {
  const progress = new Progress();
  try {
    const gathered = await gatherInputs(file, {
      onProgress: (bytes) => progress.showOften(() => `reading input: ${formatSize(bytes)}`),
    });
    const inputs = gathered.flatMap((job) => job.inputs);
    const jobs = gathered.map((job) => ({ ...job, inputs: job.inputs.map(({ localPath: _, ...input }) => input) }));
    // With the same key, a submission that is repeated after a broken connection makes no second job.
    const key = randomUUID();
    return await session.call(async (broker) => {
      await sendInputs(broker, inputs, (bytes, totalBytes) => progress.showBytes("sending input", bytes, totalBytes));
      return await submitJobs(broker, { key, jobs });
    });
  } finally {
    progress.clear();
  }
}
