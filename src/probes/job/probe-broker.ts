// What a job probe needs of a broker, and the two ways to get it: over the API, and inside a head.

import { Readable } from "node:stream";
import { InputError } from "../../base/errors.ts";
import {
  cancelJob,
  forgetJob,
  listJobs,
  matchJob,
  readLog,
  sendFile,
  showJob,
  submitJobs,
} from "../../client/broker.ts";
import type { BrokerSession } from "../../client/broker-session.ts";
import type { LogStream } from "../../contracts/attempt.ts";
import type { JobDetail, JobSummary, MatchAnswer, Owner, Submission } from "../../contracts/broker.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import type { JobDesk } from "../../jobs/lifecycle/job-desk.ts";

const MAX_LOG_BYTES = 8 << 20;
const LATEST = { limit: 10_000 };

export interface ProbeSubmission {
  readonly submission: Submission;
  /** The inputs, by their checksums. */
  readonly contents: ReadonlyMap<string, Buffer>;
}

/** Every call may be made again. */
export interface ProbeBroker {
  match(spec: JobSpec): Promise<MatchAnswer>;
  /** Gives the job's id. */
  submit(job: ProbeSubmission): Promise<string>;
  /** Undefined if the broker does not know it. */
  show(id: string): Promise<JobDetail | undefined>;
  /** The ids of those among the owner's latest jobs. */
  jobsNamed(name: string): Promise<string[]>;
  readLog(id: string, stream: LogStream): Promise<string>;
  cancel(id: string): Promise<void>;
  /** False while the job's site has yet to be cleaned. */
  forget(id: string): Promise<boolean>;
}

export function brokerOverApi(session: BrokerSession): ProbeBroker {
  return {
    match: (spec) => session.call((broker) => matchJob(broker, spec)),
    submit: ({ submission, contents }) =>
      session.call(async (broker) => {
        for (const [sum, content] of contents) await sendFile(broker, sum, streamOf(content));
        return (await submitJobs(broker, submission)).id;
      }),
    show: (id) => ifKnown(session.call((broker) => showJob(broker, id))),
    jobsNamed: async (name) => idsNamed(await session.call((broker) => listJobs(broker, LATEST)), name),
    readLog: (id, stream) => session.call((broker) => textOf(readLog(broker, id, { stream, offset: 0 }))),
    cancel: async (id) => void (await ifKnown(session.call((broker) => cancelJob(broker, id)))),
    forget: async (id) => (await ifKnown(session.call((broker) => forgetJob(broker, id)))) ?? true,
  };
}

/** `desk` may throw while no broker serves. */
export function brokerAtDesk(desk: () => JobDesk, owner: Owner): ProbeBroker {
  const asker = { owner, oversees: false };
  return {
    match: async (spec) => await desk().match(owner, spec),
    async submit({ submission, contents }) {
      for (const [sum, content] of contents) await desk().takeInput(owner, sum, streamOf(content));
      return (await desk().submit(owner, submission)).id;
    },
    show: async (id) => await ifKnown(desk().show(asker, id)),
    jobsNamed: async (name) => idsNamed(await desk().list(asker, LATEST), name),
    readLog: async (id, stream) => await textOf(await desk().readLog(owner, id, { stream, offset: 0 })),
    cancel: async (id) => void (await ifKnown(desk().cancel(asker, id))),
    forget: async (id) => (await ifKnown(desk().forget(owner, id))) ?? true,
  };
}

/** The API's client does not tell "not found" from other bad input, and an id is all the input of these calls. */
async function ifKnown<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

function idsNamed(jobs: readonly JobSummary[], name: string): string[] {
  return jobs.filter((job) => job.name === name).map(({ id }) => id);
}

function streamOf(content: Buffer): Readable {
  return Readable.from([content], { objectMode: false });
}

async function textOf(source: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes >= MAX_LOG_BYTES) break;
  }
  return Buffer.concat(chunks).toString();
}
