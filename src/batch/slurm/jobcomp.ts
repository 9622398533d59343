// Reads what Slurm's jobcomp/filetxt writes: a line of `Key=value` for each run.

import type { AccountingReader } from "../../contracts/jobs.ts";
import { accountingRecord, type JobWords } from "./job-record.ts";

export const JOBCOMP_LINE: RegExp = /^JobId=\d+ UserId=/;

// A name and a folder may hold anything, even what looks like a field; so the last that fits is taken.
const RECORD =
  /^JobId=(?<rawId>\d+) UserId=(?<user>[^(]*)\(\d+\) GroupId=[^(]*\(\d+\) Name=(?<name>.*) JobState=(?<state>\S+) Partition=(?<partition>\S*) TimeLimit=\S+ StartTime=(?<start>\S+) EndTime=(?<end>\S+) NodeList=(?<nodes>\S*) NodeCnt=\d+ ProcCnt=(?<cpus>\d+)/;
const PART_OF_ANOTHER = / (?:ArrayJobId=(\d+) ArrayTaskId|HetJobId=(\d+) HetJobOffset)=(\d+) .{0,60}$/;

export const jobcompReader: AccountingReader = {
  take: (text, line) => (text.trim() === "" ? [] : [accountingRecord(line, () => wordsOf(text.trim()))]),
};

function wordsOf(text: string): JobWords {
  const fields = RECORD.exec(text)?.groups;
  if (!fields) throw new Error("expected JobId=, UserId=, JobState=, StartTime=, EndTime= and NodeList=");
  const { rawId = "", user = "", name = "", state = "", partition = "", start = "", end = "" } = fields;
  const [, array, heterogeneous, index] = PART_OF_ANOTHER.exec(text) ?? [];
  const id = index === undefined ? rawId : `${array ?? heterogeneous}${array ? "_" : "+"}${index}`;
  const exit = / ExitCode=(\S+)$/.exec(text)?.[1] ?? "";
  const { nodes = "", cpus = "" } = fields;
  // The run of a job that is put back in the queue is written with the state that it goes to.
  return {
    id,
    rawId,
    user,
    partition,
    state: state === "PENDING" ? "REQUEUED" : state,
    nodes,
    cpus,
    start,
    end,
    exit,
    name,
  };
}
