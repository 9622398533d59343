// Which hosts and slots the scheduler has given this job, read from its variables and files.

import { hostname } from "node:os";
import { DroverError } from "../../base/errors.ts";
import { expandHostlist, MAX_HOSTS, NODE_NAME, withoutDomain } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import { readTypedFile } from "../../base/text-file.ts";
import { type Environment, StatusError } from "./request.ts";
import { countIn, parseCount, switchIn, textIn } from "./variables.ts";

const MAX_FILE_BYTES = 64 << 20;

export const SCHEDULER_NAMES = {
  slurm: "Slurm",
  pbs: "PBS",
  sge: "Grid Engine",
  lsf: "LSF",
  none: "no scheduler",
} as const;
export type Scheduler = keyof typeof SCHEDULER_NAMES;

/** How many slots, or ranks, each host has; in the scheduler's order. */
export type HostCounts = ReadonlyMap<string, number>;

export interface Allocation {
  readonly scheduler: Scheduler;
  readonly slots: HostCounts;
}

type Entry = readonly [host: string, slots: number];

/** `localSlots` counts where there is no scheduler. */
export function detectAllocation(env: Environment, localSlots = 1): Allocation {
  const readers = { slurm: slurmSlots, pbs: pbsSlots, sge: gridEngineSlots, lsf: lsfSlots };
  for (const scheduler of ["slurm", "pbs", "sge", "lsf"] as const) {
    const entries = readers[scheduler](env);
    if (entries !== undefined) return { scheduler, slots: addUp(entries) };
  }
  if (switchIn(env, "MPI_START_DUMMY_SCHEDULER") === false) {
    throw new StatusError("no scheduler's variables are set, and MPI_START_DUMMY_SCHEDULER=0 asks for one", 3);
  }
  const slots = countIn(env, "MPI_START_DUMMY_SCH_SLOTS") ?? localSlots;
  const hosts = expandHostlist(textIn(env, "MPI_START_DUMMY_SCH_HOSTS") ?? "localhost");
  return { scheduler: "none", slots: addUp(hosts.map((host) => [checkedHost(host, "hosts"), slots])) };
}

export function total(counts: HostCounts): number {
  return [...counts.values()].reduce((sum, count) => sum + count, 0);
}

export function isThisHost(host: string): boolean {
  return host === "localhost" || withoutDomain(host) === withoutDomain(hostname());
}

export function addUp(entries: readonly Entry[]): HostCounts {
  const counts = new Map<string, number>();
  for (const [host, count] of entries) counts.set(host, (counts.get(host) ?? 0) + count);
  return counts;
}

function slurmSlots(env: Environment): Entry[] | undefined {
  const list = textIn(env, "SLURM_JOB_NODELIST") ?? textIn(env, "SLURM_NODELIST");
  if (list === undefined) return undefined;
  const hosts = expandHostlist(list);
  const faults: string[] = [];
  // Inside a step, the first describes only that step.
  for (const name of ["SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE"]) {
    const text = textIn(env, name);
    if (text === undefined) continue;
    const counts = slurmCounts(text, name);
    if (counts.length === hosts.length) return hosts.map((host, index) => [host, counts[index] ?? 0]);
    faults.push(`${name}=${oneLine(text, 80)} does not fit the hosts ${oneLine(list, 80)}`);
  }
  throw new DroverError(faults[0] ?? "Slurm names the hosts, but SLURM_TASKS_PER_NODE is not set");
}

/** `2(x3),1` is 2, 2, 2, 1. */
function slurmCounts(text: string, name: string): number[] {
  const counts: number[] = [];
  for (const part of text.split(",")) {
    const [, count = part, repeats = "1"] = /^(\d+)\(x(\d+)\)$/.exec(part) ?? [];
    const times = parseCount(repeats, name);
    if (counts.length + times > MAX_HOSTS) throw new DroverError(`${name}: more than ${MAX_HOSTS} hosts`);
    for (let index = 0; index < times; index++) counts.push(parseCount(count, name));
  }
  return counts;
}

function pbsSlots(env: Environment): Entry[] | undefined {
  return slotsInFile(env, "PBS_NODEFILE", () => 1);
}

/** A line is host, slots, queue and processors. A host with slots in two queues has two lines. */
function gridEngineSlots(env: Environment): Entry[] | undefined {
  return slotsInFile(env, "PE_HOSTFILE", (fields, place) => parseCount(fields[1] ?? "", `${place}: slots`));
}

/** LSF leaves LSB_HOSTS out when it would be long, so it comes last. */
function lsfSlots(env: Environment): Entry[] | undefined {
  const pairs = textIn(env, "LSB_MCPU_HOSTS")?.split(/\s+/);
  if (pairs !== undefined) {
    const hosts = pairs.filter((_, index) => index % 2 === 0);
    return hosts.map((host, index) => [
      checkedHost(host, "LSB_MCPU_HOSTS"),
      parseCount(pairs[2 * index + 1] ?? "", `LSB_MCPU_HOSTS: the slots of ${oneLine(host, 40)}`),
    ]);
  }
  const listed = textIn(env, "LSB_HOSTS")?.split(/\s+/);
  return slotsInFile(env, "LSB_DJOB_HOSTFILE", () => 1) ?? listed?.map((host) => [checkedHost(host, "LSB_HOSTS"), 1]);
}

function slotsInFile(
  env: Environment,
  variable: string,
  slotsOf: (fields: readonly string[], place: string) => number,
): Entry[] | undefined {
  const path = textIn(env, variable);
  if (path === undefined) return undefined;
  const entries: Entry[] = [];
  for (const [index, line] of readTypedFile(path, MAX_FILE_BYTES).split("\n").entries()) {
    const fields = line.replace(/#.*/, "").trim().split(/\s+/);
    const place = `${path}:${index + 1}:1`;
    if (fields[0]) entries.push([checkedHost(fields[0], place), slotsOf(fields, place)]);
  }
  if (entries.length === 0) throw new DroverError(`${path} (${variable}) names no host`);
  return entries;
}

/** A name goes into host files and to ssh, so it must not look like an option. */
function checkedHost(name: string, place: string): string {
  if (NODE_NAME.test(name)) return name;
  throw new DroverError(`${place}: "${oneLine(name, 40)}" is not a host's name`);
}
