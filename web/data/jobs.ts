// What the pages conclude from the history of jobs.

import type { JobRun } from "../../src/contracts/jobs.ts";

/** A run's phases with their lengths: those marked on this node, else those of the node that marked the first. */
export function phasesOn(
  node: string | undefined,
  { phases, endedAt }: Pick<JobRun, "phases" | "endedAt">,
  now: number,
): { name: string; since: number; ms: number }[] {
  const marker = phases.some((phase) => phase.node === node) ? node : phases[0]?.node;
  const marked = phases.filter((phase) => phase.node === marker);
  return marked.map(({ name, time }, index) => {
    const end = marked[index + 1]?.time ?? endedAt;
    const since = Date.parse(time);
    return { name, since, ms: Math.max(0, (end === null ? now : Date.parse(end)) - since) };
  });
}
