// A run of a job from the words in which Slurm tells of it, whichever command or file they come from.

import { messageOf } from "../../base/errors.ts";
import { expandHostlist } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import type { EndedJob } from "../../contracts/batch.ts";
import type { AccountingRecord, EndedRun } from "../../contracts/jobs.ts";

export const OUTCOMES: ReadonlyMap<string, EndedJob["outcome"]> = new Map([
  ["COMPLETED", "completed"],
  ["FAILED", "failed"],
  ["NODE_FAIL", "node-failed"],
  ["BOOT_FAIL", "node-failed"],
  ["OUT_OF_MEMORY", "out-of-memory"],
  ["TIMEOUT", "timed-out"],
  ["DEADLINE", "timed-out"],
  ["CANCELLED", "cancelled"],
  ["PREEMPTED", "cancelled"],
  ["REQUEUED", "requeued"],
]);
const NOT_ENDED = new Set(["PENDING", "RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING", "RESIZING", "REVOKED"]);
const NO_TIME = /^(|0|unknown|none|n\/a)$/i;
const NO_NODES = /^(|none assigned|\(null\))$/i;
const MAX_NAME_LENGTH = 128;

export interface JobWords {
  readonly id: string;
  readonly rawId: string;
  readonly user: string;
  readonly partition: string;
  readonly state: string;
  readonly nodes: string;
  readonly cpus: string;
  readonly start: string;
  readonly end: string;
  /** STATUS:SIGNAL, or empty. */
  readonly exit: string;
  readonly name: string;
}

/** Undefined for a job that has not ended or never ran. Throws for a word that makes no sense. */
export function endedRun(words: JobWords): EndedRun | undefined {
  const { id, rawId, user, partition } = words;
  // "CANCELLED by 1000"
  const [state = ""] = words.state.toUpperCase().split(/[ +]/, 1);
  if (NOT_ENDED.has(state)) return undefined;
  const outcome = OUTCOMES.get(state);
  if (outcome === undefined) throw malformed("state", words.state);
  if (NO_NODES.test(words.nodes) || NO_TIME.test(words.start)) return undefined;
  if (!/^\d{1,12}([_+]\d{1,12})?$/.test(id)) throw malformed("job id", id);
  if (!/^\d{0,9}$/.test(words.cpus)) throw malformed("number of CPUs", words.cpus);
  if (NO_TIME.test(words.end)) return undefined;
  return {
    id,
    ...(rawId === "" || rawId === id ? {} : { idOnNodes: rawId }),
    name: oneLine(words.name, MAX_NAME_LENGTH),
    user,
    partition,
    state: state.toLowerCase(),
    nodes: expandHostlist(words.nodes),
    cpus: Number(words.cpus),
    startedAt: timeOf(words.start),
    endedAt: timeOf(words.end),
    outcome,
    exitCode: exitCodeOf(words.exit, outcome),
  };
}

/** Seconds since 1970, or Slurm's usual form, which is in local time. */
function timeOf(text: string): number {
  if (/^\d{1,11}$/.test(text)) return Number(text) * 1000;
  const time = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(Z|[+-]\d\d:?\d\d)?$/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(time)) throw malformed("time", text);
  return time;
}

function exitCodeOf(text: string, outcome: EndedJob["outcome"]): number | null {
  if (text === "") return null;
  const [, status, signal = "0"] = /^(\d{1,3})(?::(\d{1,3}))?$/.exec(text) ?? [];
  if (status === undefined) throw malformed("exit code", text);
  // Slurm prints 0:0 for a job that it ended itself.
  const exited = signal === "0" && (status !== "0" || outcome === "completed");
  return exited ? Number(status) : null;
}

function malformed(what: string, text: string): Error {
  return new Error(`"${oneLine(text, 40)}" is not a valid ${what}`);
}

/** For the readers of files, which go on after a bad record. */
export function accountingRecord(line: number, read: () => JobWords): AccountingRecord {
  try {
    const words = read();
    const isStep = /^[\d_+]+\.\S+$/.test(words.id);
    const run = isStep ? undefined : endedRun(words);
    return run ? { kind: "run", run } : { kind: "skipped" };
  } catch (error) {
    return { kind: "invalid", line, cause: messageOf(error) };
  }
}
