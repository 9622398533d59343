// The parts of a batch job that several pages show.

import type { VNode } from "preact";
import { formatDuration } from "../../src/base/units.ts";
import type { JobRun } from "../../src/contracts/jobs.ts";
import { queryString } from "../data/api.ts";

const FAILURES: readonly JobRun["outcome"][] = ["failed", "node-failed", "out-of-memory", "timed-out"];

/** A job can run more than once. Without `startedAt` the link leads to its latest run. */
export function JobLink({ id, startedAt }: { id: string; startedAt?: string }): VNode {
  return <a href={`#/history/jobs/${encodeURIComponent(id)}${queryString({ run: startedAt })}`}>{id}</a>;
}

export function Outcome({ run: { outcome, exitCode } }: { run: JobRun }): VNode {
  return (
    <span class={FAILURES.includes(outcome) ? "alarm" : undefined}>
      {outcome}
      {exitCode ? ` (exit ${exitCode})` : ""}
    </span>
  );
}

export function Phase({ name, ms }: { name: string; ms: number }): VNode {
  return (
    <span>
      {name} <span class="muted">{ms < 1000 ? "<1s" : formatDuration(ms)}</span>{" "}
    </span>
  );
}
