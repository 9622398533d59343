// What PBS's description of a job means.

import type { BatchJob, EndedJob } from "../../contracts/batch.ts";
import { integer, type PbsRecord, required, unreadable } from "./client.ts";
import type { Flavour } from "./flavour.ts";
import type { Hosts } from "./hosts.ts";

export const JOB_ID = /^\d[\w.@:[\]-]*$/;

const STATES: Readonly<Record<string, string>> = {
  Q: "pending",
  H: "pending",
  W: "pending",
  T: "pending",
  R: "running",
  E: "completing",
  S: "suspended",
  U: "suspended",
};
// Completed (TORQUE), finished, and a finished part of an array.
const ENDED = ["C", "F", "X"];
// Moved to another server, and an array that has begun, whose parts are listed too.
const ELSEWHERE = ["M", "B"];
// PBS adds this to the number of the signal that ended a job.
const SIGNALLED = 256;
const SIGKILL = 9;
const SIGTERM = 15;
const MAX_NAME_LENGTH = 128;

export function presentJobs(records: readonly PbsRecord[], flavour: Flavour, hosts: Hosts): BatchJob[] {
  return records
    .filter((record) => ![...ENDED, ...ELSEWHERE].includes(stateLetter(record)) && !isWholeArray(record))
    .map((record) => toJob(record, flavour, hosts));
}

export function endedJobs(records: readonly PbsRecord[], flavour: Flavour, hosts: Hosts): EndedJob[] {
  return records
    .filter((record) => ENDED.includes(stateLetter(record)) && !isWholeArray(record))
    .map((record) => {
      const endedAt = flavour.keys.end.map((key) => timeOf(record, key)).find((time) => time !== null);
      if (endedAt === undefined) throw unreadable("jobs", `${record.name} has no time of its end`);
      const status = integer("jobs", record, flavour.keys.exit);
      const outcome = outcomeOf(status, flavour);
      const exitCode = status !== undefined && status >= 0 && status < SIGNALLED ? status : null;
      return { ...toJob(record, flavour, hosts), state: outcome, outcome, exitCode, endedAt };
    });
}

function stateLetter(record: PbsRecord): string {
  if (!JOB_ID.test(record.name)) throw unreadable("jobs", "expected a job's id", record.name);
  return required("jobs", record, "job_state", /^[A-Z]$/);
}

function isWholeArray({ name }: PbsRecord): boolean {
  return name.includes("[]");
}

function outcomeOf(status: number | undefined, flavour: Flavour): EndedJob["outcome"] {
  // It never ran, or got the signals that qdel sends.
  if (status === undefined || status === SIGNALLED + SIGTERM || status === SIGNALLED + SIGKILL) return "cancelled";
  if (status < 0) return flavour.outcomes[status] ?? "node-failed";
  return status === 0 ? "completed" : "failed";
}

function toJob(record: PbsRecord, flavour: Flavour, hosts: Hosts): BatchJob {
  const letter = stateLetter(record);
  const state = STATES[letter] ?? letter.toLowerCase();
  // A job that was requeued may still name the hosts of its last run.
  const placed = state === "pending" ? "" : (record.attributes.get("exec_host") ?? "");
  const chunks = placed === "" ? [] : placed.split("+").map((chunk) => chunk.split("/"));
  const slots = countSlots(chunks.map(([, range = "0"]) => range).join());
  return {
    id: record.name,
    name: (record.attributes.get("Job_Name") ?? "").slice(0, MAX_NAME_LENGTH),
    user: required("jobs", record, "Job_Owner", /^.+$/).replace(/@[^@]*$/, ""),
    partition: required("jobs", record, "queue"),
    state,
    nodes: [...new Set(chunks.map(([host = ""]) => hosts.nameOf(host)))],
    cpus: flavour.id === "torque" && slots > 0 ? slots : requestedCpus(record),
    startedAt: chunks.length > 0 ? timeOf(record, flavour.keys.start) : null,
  };
}

/** As in "0-3,6". */
export function countSlots(ranges: string): number {
  let count = 0;
  for (const [, first, last] of ranges.matchAll(/(\d+)(?:-(\d+))?/g))
    count += Number(last ?? first) - Number(first) + 1;
  return count;
}

/** Users write these, so what is not understood counts as one and spoils no listing. */
function requestedCpus({ attributes }: PbsRecord): number {
  const stated = attributes.get("Resource_List.ncpus") ?? attributes.get("Resource_List.procs") ?? "";
  if (/^\d{1,9}$/.test(stated)) return Number(stated);
  // TORQUE's "2:ppn=8+n7:ppn=4".
  const groups = (attributes.get("Resource_List.nodes") ?? "1").split("+");
  const number = (pattern: RegExp, group: string): number => Number(pattern.exec(group)?.[1] ?? 1);
  return groups.reduce((sum, group) => sum + number(/^(\d{1,9})(:|$)/, group) * number(/:ppn=(\d{1,9})/, group), 0);
}

/** Seconds since 1970, or "Thu Jun 19 21:27:51 2025" in the zone that the client sets. */
function timeOf(record: PbsRecord, key: string): number | null {
  if (!record.attributes.has(key)) return null;
  const text = required("jobs", record, key, /^(\d+|\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4})$/);
  const time = /^\d/.test(text) ? Number(text) * 1000 : Date.parse(`${text} UTC`);
  if (Number.isNaN(time)) throw unreadable("jobs", `${record.name} has no valid ${key}`, text);
  return time;
}
