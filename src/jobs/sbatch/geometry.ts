// A script's nodes, tasks and CPUs as JDL's counts.

import type { Findings } from "../jdl/source.ts";
import { fail } from "../jdl/source.ts";
import type { Directive } from "./directives.ts";
import type { Draft } from "./draft.ts";
import { countOf, refuse } from "./values.ts";

export const GEOMETRY_OPTIONS = ["nodes", "ntasks", "ntasks-per-node", "cpus-per-task"] as const;

export function setGeometry(draft: Draft, options: ReadonlyMap<string, Directive>, findings: Findings): void {
  const [nodes, ntasks, perNode, perTask] = GEOMETRY_OPTIONS.map((name) => options.get(name));
  const [tasks, tasksAHost, cpusARank] = [ntasks, perNode, perTask].map((option) => option && countOf(option));
  const fewestHosts = tasks && tasksAHost && Math.ceil(tasks / tasksAHost);
  let hosts = nodes && hostsOf(nodes, tasks, fewestHosts, findings);
  if (nodes && hosts && fewestHosts && hosts < fewestHosts) {
    fail(nodes, `${hosts} nodes with ${tasksAHost} tasks each do not hold ${tasks} tasks`);
  }
  hosts ??= fewestHosts;
  const place = nodes ?? perNode;
  if (place) draft.set("HostNumber", hosts, place);
  if (perTask) draft.set("CpusPerRank", cpusARank, perTask);
  if (ntasks && tasks) draft.set("CpuNumber", tasks * (cpusARank ?? 1), ntasks);
  // Beside --ntasks it is only a maximum.
  const isExact = tasks === undefined || (hosts === fewestHosts && tasks >= (tasksAHost ?? 0));
  if (perNode && tasksAHost && isExact) draft.set("SMPGranularity", tasksAHost * (cpusARank ?? 1), perNode);
}

function hostsOf(nodes: Directive, tasks: number | undefined, fewest: number | undefined, findings: Findings) {
  const [least = "", most = least, more] = (nodes.value ?? "").split("-");
  const [min, max] = [countOf(nodes, least), countOf(nodes, most)];
  if (more !== undefined || max < min) refuse(nodes, "a number, or a range such as 2-4");
  if (tasks !== undefined && tasks < min) {
    findings.warnings.add(nodes, `${tasks} tasks cannot use ${min} nodes, so the job gets ${tasks}`);
    return tasks;
  }
  if (min === max) return min;
  const hosts =
    min === 1 && tasks !== undefined && fewest === undefined ? undefined : Math.min(max, Math.max(min, fewest ?? 1));
  findings.warnings.add(nodes, `--nodes is a range; the job gets ${hosts ?? "as many as its tasks need"}`);
  return hosts;
}
