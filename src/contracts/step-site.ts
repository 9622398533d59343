// What repair steps need to know of the checks and jobs of the machine on which they are performed.

import type { CommandResult } from "../base/command.ts";
import type { CheckStatus } from "./health.ts";
import type { RepairStep } from "./steps.ts";

/** Unlike a pid alone, this is never used again. */
export interface ProcessId {
  readonly pid: number;
  readonly startTicks: number;
}

/** What a failing check blames. */
export interface Culprits {
  readonly processes?: readonly ProcessId[];
  /** PCI addresses, such as 0000:3b:00.0. */
  readonly gpus?: readonly string[];
  readonly mounts?: readonly string[];
}

export interface CheckedMount {
  readonly path: string;
  readonly source?: string;
  readonly type?: string;
  /** The check passes where it is not mounted. */
  readonly mayBeAbsent?: boolean;
}

/** What a check is about, as its definition alone tells. */
export interface CheckSubject {
  /** The name of a service, or of its daemon. */
  readonly service?: string;
  readonly mount?: CheckedMount;
  readonly blames?: keyof Culprits;
  /** It asks in so many words for the processes of running jobs, or of system accounts. Otherwise steps spare them. */
  readonly reaches?: { readonly jobs?: boolean; readonly system?: boolean };
  /** Those whose processes it allows. */
  readonly users?: { readonly allowed: readonly string[]; readonly maxSystemUid: number };
}

export interface RepairableCheck {
  readonly subject: CheckSubject;
  readonly ladder: readonly RepairStep[];
  /** Runs it afresh. */
  look(): Promise<{ readonly status: CheckStatus; readonly message: string; readonly culprits: Culprits }>;
  /** Its counts start again. With `forget`, it also forgets the faults that it remembers. */
  repaired(forget: boolean): void;
  /** Runs it now, and for so long in each round until it has cleared. */
  hurry(forMs: number): void;
}

export interface Occupant extends ProcessId {
  readonly uid: number;
  /** The job that it is in, or was started by. */
  readonly job: string | undefined;
}

export interface Occupancy {
  readonly processes: readonly Occupant[];
  /** The jobs that the batch system says are running or suspended here. */
  readonly running: ReadonlySet<string>;
  /** With those that it has not finished with, on this node or at its controller. */
  readonly present: ReadonlySet<string>;
  /** Of the jobs that are present. */
  readonly owners: ReadonlySet<number>;
  /** Why the three sets may lack some. */
  readonly doubt?: string;
}

export interface MountState {
  /** With links followed. */
  readonly path: string;
  /** Undefined where nothing is mounted just there. */
  readonly mounted?: { readonly readOnly: boolean };
  readonly automounted: boolean;
  /** The path lies on this machine's own disks or memory. */
  readonly local: boolean;
  readonly mountsBelow: readonly string[];
}

export interface StepSite {
  check(id: string): RepairableCheck | undefined;
  /** Has every check forget what it remembers against these GPUs. */
  forgetGpus(addresses: readonly string[]): void;
  occupancy(): Promise<Occupancy>;
  /** Where slurmd keeps the files of steps: its SlurmdSpoolDir and TmpFS. None where there is no Slurm. */
  slurmFolders(): Promise<string[]>;
  userNames(uids: readonly number[]): Promise<(uid: number) => string>;
  /** Does not touch a file system that can hang. */
  mountAt(path: string): MountState;
  /** Asking makes an automounter mount it. Rejects if it cannot be asked. */
  mountAnswers(path: string, timeoutMs: number): Promise<boolean>;
  /** Whether commands from the head may run with the agent's own rights. */
  trustsHead(): boolean;
  /** The path of a program that may run with those rights. Rejects with the reason if it may not. */
  program(name: string): Promise<string>;
  /** Runs a line of shell from the head, as the node's policy for commands allows. */
  runLine(line: string, timeoutMs: number): Promise<CommandResult>;
}
