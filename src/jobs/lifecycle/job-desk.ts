// What the API asks of the broker. Another owner's job is not found, as if there were none.

import type { Readable } from "node:stream";
import type { LogStream } from "../../contracts/attempt.ts";
import type {
  BrokerLimits,
  JobDetail,
  JobState,
  JobSummary,
  MatchAnswer,
  MatchQuestion,
  Owner,
  Submission,
  Submitted,
} from "../../contracts/broker.ts";
import type { Resubmission, WorkflowView } from "../../contracts/workflow.ts";
import type { Consoles } from "../console/consoles.ts";
import type { DataDesk } from "../data/data-desk.ts";

export interface Asker {
  readonly owner: Owner;
  /** An operator sees and cancels everyone's jobs, but reads nobody else's files. */
  readonly oversees: boolean;
}

export interface JobFilter {
  readonly group?: string;
  readonly states?: readonly JobState[];
  readonly everyone?: boolean;
  readonly limit: number;
}

export interface JobDesk {
  readonly data: DataDesk;
  readonly consoles: Consoles;
  limits(): BrokerLimits;
  /** Whether this owner has sent a file with that sum, and it is still kept. */
  hasInput(owner: Owner, sha256: string): Promise<boolean>;
  /** Refuses content that has another sum, or is too large. */
  takeInput(owner: Owner, sha256: string, content: Readable): Promise<void>;
  submit(owner: Owner, submission: Submission): Promise<Submitted>;
  match(owner: Owner, question: MatchQuestion): Promise<MatchAnswer>;
  /** Newest first. */
  list(asker: Asker, filter: JobFilter): Promise<JobSummary[]>;
  show(asker: Asker, id: string): Promise<JobDetail>;
  /** All the jobs of one submission, and how they depend on each other. */
  workflow(asker: Asker, id: string): Promise<WorkflowView>;
  /** A job or a group. Gives the jobs that were not over yet. */
  cancel(asker: Asker, id: string): Promise<JobSummary[]>;
  /** Removes a single job that is over, with its files. False, and the job stays, while its site has work left. */
  forget(owner: Owner, id: string): Promise<boolean>;
  /** A job or a group: what has not succeeded runs again. Gives those jobs. */
  resubmit(owner: Owner, id: string, resubmission: Resubmission): Promise<Submitted>;
  /** From the site while it runs, and from the broker afterwards. Default: of the latest attempt. */
  readLog(owner: Owner, id: string, part: { stream: LogStream; offset: number; attempt?: number }): Promise<Readable>;
  readOutput(owner: Owner, id: string, path: string): Promise<Readable>;
  /** Hears the id of each job that changes. Call the result to stop. */
  listen(listener: (id: string) => void): () => void;
  /** No job is open, and nothing is left to clean up. */
  isIdle(): boolean;
}
