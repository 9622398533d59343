// `drover job submit`.

import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { InputError } from "../base/errors.ts";
import { Memo } from "../base/memo.ts";
import { oneLine, plural } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import { limitsOf, submitJobs } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import { hasSucceeded } from "../client/job-group.ts";
import { sendInputs } from "../client/send-inputs.ts";
import { MAX_SUBMISSION_BYTES, type Submitted } from "../contracts/broker.ts";
import { gatherInputs } from "../jobs/jdl/gather-inputs.ts";
import { type Dialect, type JobFile, readJobFile } from "../jobs/jdl/job-file.ts";
import { brokerFor } from "./job-broker.ts";
import { kindOf } from "./job-group-text.ts";
import { fetchOutput, prepareFolder } from "./job-output-run.ts";
import { noteIfUnplaced, waitForEnd } from "./job-wait.ts";
import { type JsonOption, note, print, report } from "./output.ts";
import { Progress } from "./progress.ts";

interface Flags extends JsonOption {
  readonly dialect?: Dialect;
  readonly span?: boolean;
  readonly wait?: boolean;
  readonly dir?: string;
}

const ENVELOPE_BYTES = 100;

export async function submit(path: string, flags: Flags, configFile: string | undefined): Promise<void> {
  const { dialect, dir, span } = flags;
  const file = readJobFile(path, { dialect, span });
  if (file.warnings.length > 0) note(...file.warnings);
  noteNamedFiles(file);
  if (dir !== undefined) prepareFolder(dir);
  const session = brokerFor(configFile, { placesJobs: true });
  const submitted = await send(session, file);
  if (submitted.jobs.length > 1) note(`${submitted.id} is a ${kindOf(file)}`);
  if (flags.wait || dir !== undefined) return await seeThrough(session, submitted.id, flags);
  report(flags, submitted, () => [submitted.id]);
  if (submitted.jobs.length === 1) await noteIfUnplaced(session, submitted.id);
}

/** Waits for the end, and fetches the output if a folder is given. */
export async function seeThrough(session: BrokerSession, id: string, flags: Flags): Promise<void> {
  const { dir } = flags;
  if (!flags.json) print(id);
  const ended = await waitForEnd(session, id);
  const files = dir === undefined ? undefined : await fetchOutput(session, ended, dir);
  if (flags.json) print(JSON.stringify({ ...ended, files }, null, 2));
  else if (files?.length) note(`${plural(files.length, "file")} in ${dir}`);
  if (!hasSucceeded(ended)) process.exitCode = 1;
}

export async function send(
  session: BrokerSession,
  file: JobFile,
  hand: typeof submitJobs = submitJobs,
): Promise<Submitted> {
  const progress = new Progress();
  try {
    const gathered = await gatherInputs(file, {
      beforeReading: (paths) => refuseLargeInputs(session, paths),
      onProgress: (bytes) => progress.showOften(() => `reading input: ${formatSize(bytes)}`),
    });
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

/** Nobody has listed them, so the user is told. */
export function noteNamedFiles({ jobs }: JobFile): void {
  const found = jobs.flatMap(({ inputs }) => inputs.filter(({ within }) => within !== undefined));
  const named = new Set(found.map(({ pattern }) => pattern));
  if (named.size > 0) note(`sending what the script names: ${oneLine([...named].join(", "), 300)}`);
}
