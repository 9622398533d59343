// What differs between the two descendants of PBS.

import type { BatchMachine, EndedJob } from "../../contracts/batch.ts";
import type { PbsClient, PbsRecord } from "./client.ts";

/** What PBS schedules on and marks offline: a host, or with OpenPBS perhaps a part of one. */
export interface Vnode {
  readonly name: string;
  readonly host: string;
  readonly address: string;
  /** In lower case. */
  readonly states: readonly string[];
  readonly note: string | null;
  readonly cpus: number;
  readonly allocatedCpus: number;
  readonly hasJobs: boolean;
  /** What ties it to queues: its `queue` with OpenPBS, its properties with TORQUE. */
  readonly labels: readonly string[];
  readonly machine: BatchMachine;
}

export interface Flavour {
  /** As the sudo helper's verbs spell it. */
  readonly id: "openpbs" | "torque";
  readonly title: string;
  vnodes(client: PbsClient): Promise<Vnode[]>;
  /** Those on which an execution queue's jobs may run. */
  vnodesOf(queue: PbsRecord, vnodes: readonly Vnode[]): readonly Vnode[];
  jobs(client: PbsClient): Promise<PbsRecord[]>;
  /** At least the jobs that have ended since then. */
  recentJobs(client: PbsClient, since: number): Promise<PbsRecord[]>;
  /** The attributes of a job that hold these facts; the first that is set counts. */
  readonly keys: { readonly start: string; readonly end: readonly string[]; readonly exit: string };
  /** PBS's own exit statuses, which are negative. Any other such means that the node could not run the job. */
  readonly outcomes: Readonly<Record<number, EndedJob["outcome"]>>;
  drainCommand(vnodes: readonly string[], reason: string): string[];
  resumeCommand(vnodes: readonly string[]): string[];
}
