// `drover job attach`, and the submission of an interactive job, which is attached to at once.

import { DroverError } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { nextNews, showJob, submitJobs } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import { isOver, type JobDetail } from "../contracts/broker.ts";
import type { DescribedJob } from "../jobs/jdl/job.ts";
import { Attachment, type AttachmentFlags } from "./job-attach-session.ts";
import { HeldSignals } from "./job-attach-signals.ts";
import { brokerFor } from "./job-broker.ts";
import { send } from "./job-send.ts";
import { standingOf } from "./job-text.ts";
import { note, print, report } from "./output.ts";
import { consoleHere } from "./terminal.ts";

export interface InteractiveFlags extends AttachmentFlags {
  readonly tty?: boolean;
  readonly detach?: boolean;
  /** Where its output sandbox goes. */
  readonly dir?: string;
  /** Before the job's output. */
  readonly printsId?: boolean;
}

export async function attach(id: string, flags: AttachmentFlags, configFile: string | undefined): Promise<void> {
  const session = brokerFor(configFile);
  // First, so that a wrong id or a broker that is away is an error, and not waited out.
  const job = await session.call((broker) => showJob(broker, id));
  const hasEnded = await new Attachment(session, job.id, flags, "visitor").run(new HeldSignals());
  await conclude(session, job.id, flags, hasEnded);
}

export async function submitInteractive(
  session: BrokerSession,
  { spec, inputs }: DescribedJob,
  flags: InteractiveFlags,
): Promise<void> {
  if (flags.dir !== undefined) (await import("./job-output-run.ts")).prepareFolder(flags.dir);
  const console = consoleHere(spec.payload.console?.label ?? "none", flags.tty);
  const job = { spec: { ...spec, payload: { ...spec.payload, console } }, inputs };
  const signals = new HeldSignals();
  const submitted = await send(session, { jobs: [job], graph: null, obstacles: [] }, (broker, submission) => {
    // From here on, an interruption must not leave a job of which nobody knows.
    if (!flags.detach) signals.hold();
    return submitJobs(broker, submission);
  });
  if (flags.detach) {
    report(flags, submitted, () => [submitted.id]);
    return await leaveRunning(session, submitted.id, spec.wait === true, flags.quiet);
  }
  if (flags.printsId && !flags.json) print(submitted.id);
  const hasEnded = await new Attachment(session, submitted.id, flags, "starter").run(signals);
  await conclude(session, submitted.id, flags, hasEnded);
}

/** A job that must start at once is seen to start, so that a refusal is not missed. */
async function leaveRunning(session: BrokerSession, id: string, mayWait: boolean, quiet = false): Promise<void> {
  const job = await until(session, id, ({ state }) => mayWait || state === "running" || isOver(state));
  if (isOver(job.state) && job.state !== "done") throw new DroverError(`${id}: ${standingOf(job)}`);
  if (!quiet) note(`drover: ${id}: ${standingOf(job)}; \`drover job attach ${id}\` joins it`);
}

async function conclude(session: BrokerSession, id: string, flags: InteractiveFlags, hasEnded: boolean): Promise<void> {
  const dir = hasEnded ? flags.dir : undefined;
  if (dir === undefined && !flags.json) return;
  // The console has the exit code before the broker has the files.
  const job = await until(session, id, ({ state }) => !hasEnded || isOver(state));
  let files: string[] | undefined;
  if (dir !== undefined) files = await (await import("./job-output-run.ts")).fetchOutput(session, job, dir);
  if (flags.json) print(JSON.stringify({ ...job, files }, null, 2));
  else if (files?.length && !flags.quiet) note(`drover: ${plural(files.length, "file")} in ${dir}`);
}

async function until(session: BrokerSession, id: string, isMet: (job: JobDetail) => boolean): Promise<JobDetail> {
  let seen: string | undefined;
  for (;;) {
    const { version, job } = await session.insist((broker) => nextNews(broker, id, seen));
    if (isMet(job)) return job;
    seen = version;
  }
}
