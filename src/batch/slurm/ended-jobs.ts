// The jobs that have ended: from the accounting database, or from what slurmctld remembers (MinJobAge).

import type { RunCommand } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import type { EndedRun } from "../../contracts/jobs.ts";
import { query, unreadable } from "./client.ts";
import { endedRun, type JobWords, OUTCOMES } from "./job-record.ts";

// Both in the order of `wordsOf`.
const SACCT_FIELDS = "JobID,JobIDRaw,User,Partition,State,NodeList,AllocCPUS,Start,End,ExitCode,JobName".split(",");
const SQUEUE_FIELDS = "JobArrayID,JobID,UserName,Partition,State,NodeList,NumCPUs,StartTime,EndTime,exit_code,Name";

export async function accountedJobs(run: RunCommand, since: number, mark: string): Promise<EndedRun[]> {
  const secondsAgo = Math.max(1, Math.ceil((Date.now() - since) / 1000) + 1);
  const output = await query(run, [
    ...["sacct", "--allusers", "--allocations", "--duplicates", "--local", "--parsable", `--delimiter=${mark}`],
    ...[`--starttime=now-${secondsAgo}`, "--endtime=now", `--state=${[...OUTCOMES.keys()].join(",")}`],
    `--format=${SACCT_FIELDS.join(",")}`,
  ]);
  return parseRuns(output, mark, (words) => words);
}

export async function rememberedJobs(run: RunCommand, mark: string): Promise<EndedRun[]> {
  const states = [...OUTCOMES.keys()].filter((state) => state !== "REQUEUED");
  const argv = ["squeue", "--all", "--local", `--states=${states.join(",")}`];
  const format = SQUEUE_FIELDS.replace(/\w+/g, (field) => `${field}:${field === "Name" ? 128 : ""}${mark}`);
  const output = await query(run, argv, { SQUEUE_FORMAT2: format });
  return parseRuns(output, mark, (words) => ({ ...words, exit: fromWaitStatus(words.exit) }));
}

function parseRuns(output: string, mark: string, adapt: (words: JobWords) => JobWords): EndedRun[] {
  if (!/^JOBID/i.test(output)) throw unreadable("ended jobs", "no heading", output);
  const cells = output.split(mark);
  const width = SACCT_FIELDS.length;
  if (cells.pop() !== "\n" || cells.length % width !== 0) throw unreadable("ended jobs", "the output is cut short", "");
  const runs: EndedRun[] = [];
  for (let start = width; start < cells.length; start += width) {
    const row = cells.slice(start, start + width).map((cell) => cell.trim());
    try {
      const ended = endedRun(adapt(wordsOf(row)));
      if (ended) runs.push(ended);
    } catch (error) {
      throw unreadable("ended jobs", messageOf(error), row.join(" "));
    }
  }
  return runs;
}

function wordsOf(row: readonly string[]): JobWords {
  const [id = "", rawId = "", user = "", partition = "", state = "", nodes = "", ...rest] = row;
  const [cpus = "", start = "", end = "", exit = "", name = ""] = rest;
  return { id, rawId, user, partition, state, nodes, cpus, start, end, exit, name };
}

/** squeue prints what wait(2) gave, or a mark for "none" that is beyond its range. */
function fromWaitStatus(text: string): string {
  const status = Number(text);
  return /^\d+$/.test(text) && status <= 0xffff ? `${status >> 8}:${status & 0x7f}` : "";
}
