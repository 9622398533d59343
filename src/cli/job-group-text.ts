// A workflow, a sweep or a collection, in words and bars.

import { oneLine, plural } from "../base/text.ts";
import {
  type Cause,
  causesIn,
  countsOf,
  GROUP_KINDS,
  type JobGroup,
  linksOf,
  mostUrgentFirst,
  statusText,
  tallyOf,
  unsuccessful,
} from "../client/job-group.ts";
import { bundle } from "../client/workflow-bundles.ts";
import type { NodeStatus, WorkflowNode } from "../contracts/workflow.ts";
import { table } from "./output.ts";

const SHOWN_JOBS = 30;
const SHOWN_CAUSES = 3;
const SHOWN_PARENTS = 3;
const OUTLINE_ROWS = 12;
const ROWS_A_STAGE = 6;
const BAR_WIDTH = 24;
const BAR_MARKS: Readonly<Record<NodeStatus, string>> = {
  succeeded: "#",
  failed: "!",
  skipped: "x",
  cancelled: "x",
  running: ">",
  queued: "-",
  waiting: ".",
};

/** Such as `sweep of 10 jobs`. */
export function kindOf({ type, jobs }: { type: JobGroup["type"]; jobs: readonly unknown[] }): string {
  return `${GROUP_KINDS[type]} of ${plural(jobs.length, "job")}`;
}

export function headlineOf(group: JobGroup): string {
  const name = group.name === group.id ? "" : ` (${oneLine(group.name, 40)})`;
  return `${group.id}${name}, a ${kindOf(group)}: ${tallyOf(group.jobs)}`;
}

export function nodeStanding(job: WorkflowNode): string {
  return `${statusText(job)}${job.reason ? `: ${job.reason}` : ""}`;
}

/** Such as `solve_3 and 40 more: failed at beta, exit code 3`. */
export function causeText({ job, count }: Cause): string {
  const others = count === 1 ? "" : ` and ${count - 1} more`;
  return oneLine(`${oneLine(job.name, 40)}${others}: ${nodeStanding(job)}`, 2500);
}

/** For `job status`. */
export function groupLines(group: JobGroup): string[] {
  const limit = group.maxRunning === null ? [] : [`At most ${group.maxRunning} run at a time.`];
  const { id, jobs } = group;
  if (jobs.length <= SHOWN_JOBS) return [headlineOf(group), ...limit, ...nodeTable(group, jobs)];
  return [
    headlineOf(group),
    ...limit,
    ...outlineLines(group, OUTLINE_ROWS),
    "",
    ...nodeTable(group, mostUrgentFirst(jobs).slice(0, SHOWN_JOBS)),
    `and ${jobs.length - SHOWN_JOBS} more; see \`drover job list --group ${id} --limit ${jobs.length}\``,
  ];
}

/** What a terminal shows while one waits, in at most so many lines. */
export function progressLines(group: JobGroup, most: number): string[] {
  const rows = Math.min(OUTLINE_ROWS, most - 1 - SHOWN_CAUSES);
  return [headlineOf(group), ...(rows < 1 ? [] : outlineLines(group, rows))];
}

export function resubmissionAdvice(group: JobGroup): string[] {
  const { length } = unsuccessful(group);
  if (length === 0) return [];
  return [`\`drover job resubmit ${group.id}\` runs again only the ${plural(length, "job")} that did not succeed.`];
}

/** A line for each node, or a bar for each bundle of like ones, in the order of the stages. Then the causes. */
function outlineLines(group: JobGroup, rows: number): string[] {
  const names = group.jobs.map(({ name }) => name);
  const inRow = names.length <= rows ? rows : ROWS_A_STAGE;
  const { bundles } = bundle(names, linksOf(group), { bundles: rows, inRow });
  const cells = bundles.map(({ label, members }) => {
    const jobs = members.flatMap((place) => group.jobs[place] ?? []);
    const [first, second] = jobs;
    return [oneLine(label, 30), first && !second ? nodeStanding(first) : `${barOf(jobs)} ${tallyOf(jobs)}`];
  });
  const withOwnLine = new Set(bundles.flatMap(({ members }) => (members.length === 1 ? members : [])));
  const bundled = new Set(group.jobs.filter((_, place) => !withOwnLine.has(place)));
  const causes = causesIn(group).filter(({ job, count }) => bundled.size > 0 && (count > 1 || bundled.has(job)));
  return [...table(cells).map((line) => `  ${line}`), ...causes.slice(0, SHOWN_CAUSES).map(causeText)];
}

/** One failure among thousands still gets a mark. */
function barOf(jobs: readonly WorkflowNode[]): string {
  const counts = countsOf(jobs);
  const spare = BAR_WIDTH - counts.length;
  const widths = counts.map(([, count]) => 1 + Math.floor((spare * count) / jobs.length));
  const widest = widths.indexOf(Math.max(...widths));
  const rest = BAR_WIDTH - widths.reduce((sum, width) => sum + width, 0);
  const parts = counts.map(([status], at) => BAR_MARKS[status].repeat((widths[at] ?? 0) + (at === widest ? rest : 0)));
  return `[${parts.join("")}]`;
}

function nodeTable({ jobs, edges }: JobGroup, shown: readonly WorkflowNode[]): string[] {
  const names = new Map(jobs.map(({ id, name }) => [id, oneLine(name, 40)]));
  function parentsOf(id: string): string {
    const parents = edges.filter(({ child }) => child === id).map(({ parent }) => names.get(parent));
    if (parents.length <= SHOWN_PARENTS) return parents.join(", ") || "-";
    return `${parents[0]} and ${parents.length - 1} more`;
  }
  const ifLinked = (cell: string): string[] => (edges.length === 0 ? [] : [cell]);
  const rows = shown.map((job) => [
    job.id,
    oneLine(job.name, 40),
    ...ifLinked(parentsOf(job.id)),
    job.unknown ? `${job.status}?` : job.status,
    String(job.exitCode ?? "-"),
    job.site ?? "-",
    oneLine(job.reason ?? "", 120),
  ]);
  return table([["ID", "NAME", ...ifLinked("AFTER"), "STATUS", "EXIT", "SITE", "REASON"], ...rows]);
}
