// Like attempts as the tasks of a job array. Each keeps its own folder, claim and launch script.
//
//     .drover-UID/arrays/NAME/INDEX   a link to the task's folder, by which Slurm finds its script and its batch.log
//     ATTEMPT/array-task              "NAME_INDEX", written before sbatch runs, so that a lost id is found by the name
//     ATTEMPT/NAME.sh                 its launch script. A task of an earlier array finds none

import { randomBytes } from "node:crypto";
import { mkdirSync, rmdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../../base/errors.ts";
import { shellQuote } from "../../../base/shell-words.ts";
import { noteIn, writeNote } from "./notes.ts";
import { jobName, type Launch } from "./scheduler.ts";
import type { Workdir } from "./workdir.ts";

const TASK_NOTE = "array-task";
const TASK = /^(drover-[\w-]+\+[0-9a-f]{6})_(\d+)$/;
/** A job behaves the same whether or not it has travelled in an array. */
const ARRAY_VARIABLES = ["JOB_ID", "TASK_ID", "TASK_COUNT", "TASK_MIN", "TASK_MAX", "TASK_STEP"];

export interface JobArray {
  readonly name: string;
  readonly folder: string;
  readonly script: string;
}

/** The tasks are numbered from 0, in the order given. */
export function prepareArray(workdir: Workdir, first: Launch, launches: readonly Launch[]): JobArray {
  const name = `${jobName(first.order.id)}+${randomBytes(3).toString("hex")}`;
  const folder = folderOf(workdir, name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const [index, launch] of launches.entries()) {
    forgetTask(workdir, launch.order.id);
    writeNote(launch.folder, TASK_NOTE, `${name}_${index}`);
    writeNote(launch.folder, `${name}.sh`, launch.script);
    symlinkSync(launch.folder, join(folder, String(index)));
  }
  const lines = [
    "#!/bin/sh",
    `cd -P ${shellQuote(folder)}/"$SLURM_ARRAY_TASK_ID" || exit`,
    `unset ${ARRAY_VARIABLES.map((variable) => `SLURM_ARRAY_${variable}`).join(" ")}`,
    `exec ${/^#!(.*)/.exec(first.script)?.[1] ?? "/bin/sh"} ${shellQuote(`./${name}.sh`)}`,
  ];
  return { name, folder, script: `${lines.join("\n")}\n` };
}

/** `options` are those of one of its jobs. */
export function arrayOptions(options: readonly string[], array: JobArray, from: number, count: number): string[] {
  return [
    ...sharedOptions(options),
    `--job-name=${array.name}`,
    `--output=${array.folder.replaceAll("%", "%%")}/%a/batch.log`,
    `--array=${from}-${from + count - 1}`,
  ];
}

/** Jobs are alike if these are the same. */
export function sharedOptions(options: readonly string[]): string[] {
  return options.filter((option) => !/^--(job-name|output)=/.test(option));
}

/** "NAME_INDEX", if it was sent in an array. */
export function taskOf(workdir: Workdir, id: string): string | undefined {
  return noteIn(workdir, id, TASK_NOTE);
}

/** Removes its link, and with the last of them the array's folder. */
export function forgetTask(workdir: Workdir, id: string): void {
  const [, name, index] = TASK.exec(taskOf(workdir, id) ?? "") ?? [];
  if (name === undefined || index === undefined) return;
  rmSync(join(folderOf(workdir, name), index), { force: true });
  try {
    rmdirSync(folderOf(workdir, name));
  } catch (error) {
    if (!["ENOTEMPTY", "EEXIST", "ENOENT"].includes(codeOf(error) ?? "")) throw error;
  }
}

/** The tasks in `42_7` or `42_[0-5,9%2]`, as pairs of their id and their index. None for a plain job. */
export function tasksIn(text: string): (readonly [string, number])[] {
  const [, job, list = ""] = /^(\d+)_\[?([\d,-]+)(?:%\d+)?\]?$/.exec(text) ?? [];
  return (job === undefined ? [] : list.split(",")).flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, step) => [`${job}_${first + step}`, first + step] as const);
  });
}

/** Joins the tasks of each array into `42_[0-5,9]`, which scancel sends as one request. */
export function joinTasks(numbers: readonly string[]): string[] {
  const arrays = new Map<string, number[]>();
  const plain: string[] = [];
  for (const number of numbers) {
    const [job = "", index] = number.split("_");
    if (index === undefined) plain.push(number);
    else if (arrays.has(job)) arrays.get(job)?.push(Number(index));
    else arrays.set(job, [Number(index)]);
  }
  return [...plain, ...[...arrays].map(([job, indices]) => `${job}_[${rangesOf(indices)}]`)];
}

function rangesOf(indices: readonly number[]): string {
  const ranges: { first: number; last: number }[] = [];
  for (const index of indices.toSorted((a, b) => a - b)) {
    const open = ranges.at(-1);
    if (open?.last === index - 1) open.last = index;
    else ranges.push({ first: index, last: index });
  }
  return ranges.map(({ first, last }) => (first === last ? first : `${first}-${last}`)).join();
}

function folderOf(workdir: Workdir, name: string): string {
  return join(workdir.own, "arrays", name);
}
