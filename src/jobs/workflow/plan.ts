// A submission's graph as it is stored: checked, and with jobs' ids for their names.

import { InputError } from "../../base/errors.ts";
import { didYouMean, oneLine } from "../../base/text.ts";
import type { PassedFiles, WorkflowGraph } from "../../contracts/workflow-graph.ts";
import type { Job } from "../lifecycle/job.ts";
import { findCycle } from "./cycle.ts";

export interface Edge {
  readonly parent: string;
  readonly child: string;
  readonly files: readonly PassedFiles[];
}

export interface Plan extends Omit<WorkflowGraph, "dependencies"> {
  readonly edges: readonly Edge[];
}

/** Refuses a missing node, an ambiguous one and a cycle, by name. */
export function planOf(graph: WorkflowGraph, nodes: readonly { id: string; name: string }[]): Plan {
  const { dependencies, ...settings } = graph;
  const ids = new Map<string, string | null>();
  for (const { id, name } of nodes) ids.set(name, ids.has(name) ? null : id);
  const idOf = (name: string): string => {
    const id = ids.get(name);
    if (id === null) throw new InputError(`there are two nodes named "${oneLine(name)}"`);
    if (id === undefined) throw new InputError(`there is no node "${oneLine(name)}"${didYouMean(name, ids.keys())}`);
    return id;
  };
  const edges = new Map<string, Edge & { files: PassedFiles[] }>();
  for (const { parent, child, files = [] } of dependencies) {
    const fresh = { parent: idOf(parent), child: idOf(child), files: [] };
    const key = `${fresh.parent} ${fresh.child}`;
    if (!edges.has(key)) edges.set(key, fresh);
    edges.get(key)?.files.push(...files);
  }
  const cycle = findCycle(dependencies);
  if (cycle) throw new InputError(cycle.message);
  return { ...settings, edges: [...edges.values()] };
}

/** Whether any of its jobs may have to wait for another. */
function holdsBack(plan: Plan | null): boolean {
  return plan !== null && (plan.edges.length > 0 || plan.maxRunning !== null);
}

/** What each job's own record says of its place in the plan. */
export function rolesIn(plan: Plan | null): (id: string) => Pick<Job, "gated" | "lends"> {
  const gated = holdsBack(plan) || undefined;
  const parents = new Set(plan?.submitAhead === false ? [] : plan?.edges.map(({ parent }) => parent));
  return (id) => ({ gated, lends: parents.has(id) || undefined });
}
