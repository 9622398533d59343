// `drover history`: which jobs ran where, and how they ended.

import type { Command } from "commander";
import { compressHostlist } from "../base/hostlist.ts";
import { formatDuration } from "../base/units.ts";
import type { JobQuery, JobRun } from "../contracts/jobs.ts";
import { limitArgument, sinceArgument } from "./events.ts";
import { localTime } from "./node-text.ts";
import { connectToHead, JSON_FLAG } from "./options.ts";
import { type JsonOption, note, report, table } from "./output.ts";

const HEADING = ["JOB", "USER", "STARTED", "TOOK", "OUTCOME", "NODES", "NAME", "PHASES"];
const MOST_PHASES_SHOWN = 5;

export function registerHistory(program: Command): void {
  program
    .command("history")
    .description("which jobs ran where, and how they ended; newest first")
    .option("--node <hostlist>", "only those that ran on one of these nodes")
    .option("--user <name>", "only this user's")
    .option("--since <when>", "a duration such as 1h, or a time such as 2030-01-31T08:00", sinceArgument)
    .option("--limit <count>", "the newest so many", limitArgument, 200)
    .option(...JSON_FLAG)
    .action(history);
}

async function history(flags: JobQuery & JsonOption): Promise<void> {
  const { node, user, since, limit } = flags;
  const { jobRuns } = await import("../client/job-runs.ts");
  const runs = await jobRuns((await connectToHead()).connection, { node, user, since, limit });
  if (runs.length === limit) note(`These are the newest ${limit}; --limit changes that.`);
  report(flags, runs, () => (runs.length === 0 ? ["No jobs."] : table([HEADING, ...runs.map(cellsOf)])));
}

function cellsOf({ id, user, startedAt, endedAt, outcome, exitCode, nodes, name, phases }: JobRun): string[] {
  const took = (from: string, until = endedAt): string =>
    formatDuration((until === null ? Date.now() : Date.parse(until)) - Date.parse(from));
  // Several nodes may mark the same phase.
  const changes = phases.filter((phase, index) => phase.name !== phases[index - 1]?.name);
  const spans = changes.map((phase, index) => `${phase.name} ${took(phase.time, changes[index + 1]?.time)}`);
  return [
    id,
    user,
    localTime(startedAt),
    outcome === "unknown" ? "-" : took(startedAt),
    exitCode ? `${outcome} (${exitCode})` : outcome,
    compressHostlist(nodes),
    name,
    (spans.length > MOST_PHASES_SHOWN ? ["...", ...spans.slice(-MOST_PHASES_SHOWN)] : spans).join(", "),
  ];
}
