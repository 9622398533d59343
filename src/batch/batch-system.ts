// The one interface to a batch system. Whatever cannot be read whole is an error, never a shorter list.

import type { CommandResult } from "../base/command.ts";
import { DroverError } from "../base/errors.ts";
import type {
  BatchJob,
  BatchNode,
  BatchPartition,
  BatchReservation,
  BatchSwitch,
  EndedJob,
} from "../contracts/batch.ts";

export interface BatchSystem {
  readonly name: string;
  nodes(): Promise<BatchNode[]>;
  partitions(): Promise<BatchPartition[]>;
  jobs(): Promise<BatchJob[]>;
  /** The runs that ended at or after this time (milliseconds since 1970), as far as the batch system remembers. */
  endedJobs(since: number): Promise<EndedJob[]>;
  /** Keeps new jobs off the nodes, and replaces their reason. The reason must come from `batchReason`. */
  drain(nodes: readonly string[], reason: string): Promise<void>;
  resume(nodes: readonly string[]): Promise<void>;

  // What follows is absent where the batch system has no such thing.

  version?(): Promise<string | undefined>;
  /** Reboots drained nodes once they are idle. They stay out afterwards, and keep this reason, which is theirs now. */
  reboot?(nodes: readonly string[], reason: string): Promise<void>;
  /** Writes off the ended jobs that cannot be cleared from the nodes, so that nothing waits for them. A drain stays. */
  setDown?(nodes: readonly string[], reason: string): Promise<void>;
  /** A job that has ended already is no error. One that cannot be requeued is left running, and is an error. */
  endJobs?(ids: readonly string[], how: "requeue" | "cancel"): Promise<void>;
  /** `down` starts no job, but takes submissions and lets running jobs go on. */
  setPartition?(name: string, state: "up" | "down"): Promise<void>;
  switches?(): Promise<BatchSwitch[]>;
  readonly reservations?: Reservations;
  /** Takes those of the nodes that are free, two at least, behind all waiting jobs. Needs no privilege. */
  borrow?(request: Borrowing): Promise<BorrowedNodes>;
}

export interface Borrowing {
  readonly nodes: readonly string[];
  /** The partition's other nodes. */
  readonly others: readonly string[];
  readonly partition: BatchPartition;
  readonly reservation?: string;
  /** Further options for the batch system, such as `--account=ops`. */
  readonly options: readonly string[];
  readonly forMs: number;
  /** Programs get this process's whole environment. */
  readonly keepsEnvironment?: boolean;
  /** Ends the wait, or sends SIGTERM to what `runOnFirst` has started. The nodes are kept until `release`. */
  readonly signal: AbortSignal;
}

/** None of these rejects. */
export interface BorrowedNodes {
  readonly nodes: ReadonlySet<string>;
  /** The program finds itself in an allocation of just these nodes, with a slot on each. */
  runOnFirst(nodes: readonly string[], argv: readonly string[], timeoutMs: number): Promise<CommandResult>;
  runOnEach(argv: readonly string[], timeoutMs: number): Promise<CommandResult>;
  /** False once the job has been cancelled, preempted or suspended, and while that cannot be told. */
  isHeld(): Promise<boolean>;
  release(): Promise<void>;
}

/** Maintenance reservations for the head's own account. Only names that start with `drover-` can be made or removed. */
export interface Reservations {
  /** Everyone's. */
  list(): Promise<BatchReservation[]>;
  /** Whatever runs there now goes on. Without times it begins now, and lasts as long as the batch system allows. */
  create(name: string, nodes: readonly string[], period?: { startsAt: number; endsAt: number }): Promise<void>;
  /** Cancels the jobs that are in it first. One that is gone already is no error. */
  remove(name: string): Promise<void>;
  /** Runs a job on the whole node and waits for it. It needs no shared file system. */
  run(job: ReservedJob): Promise<CommandResult>;
}

export interface ReservedJob {
  readonly reservation: string;
  readonly node: string;
  readonly argv: readonly string[];
  /** Further options for the batch system, such as `--account=ops`. */
  readonly options: readonly string[];
  /** From the job's start. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

/** The batch system could not be read or refused a change. A change may still have reached some nodes. */
export class BatchError extends DroverError {}

/** The batch system has answered that a job is of a kind that it does not requeue. It runs on. */
export class NotRequeueable extends BatchError {}

/** No call to a batch system takes longer. */
export const BATCH_DEADLINE_MS = 20_000;

const MAX_REASON_LENGTH = 200;

/** Text that every batch system stores and prints back unchanged: short, ASCII, with no quote, bar, backslash or &. */
export function batchReason(text: string): string {
  const plain = text
    .normalize("NFKD")
    .replace(/["'`\p{M}]/gu, "")
    .replace(/[|\\]/g, "/")
    .replaceAll("&", "+")
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(/[^ -~]/gu, "?")
    .trim();
  return plain.length <= MAX_REASON_LENGTH ? plain : `${plain.slice(0, MAX_REASON_LENGTH - 3)}...`;
}
