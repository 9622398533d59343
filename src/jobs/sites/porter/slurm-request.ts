// An attempt in sbatch's words, and sbatch's answer.

import { compressHostlist, expandHostlist } from "../../../base/hostlist.ts";
import type { AttemptOrder } from "../../../contracts/attempt.ts";
import type { BatchNode } from "../../../contracts/batch.ts";
import { ranksOf } from "../../../contracts/job-spec.ts";
import { optionWord, readSbatchWords } from "../../../contracts/sbatch-options.ts";
import { isOfModel } from "../../matching/gpu-model.ts";
import { SiteRefused } from "../job-site.ts";
import { slurmDependency } from "./dependency.ts";
import { plainQueue } from "./refusals.ts";
import { jobName } from "./scheduler.ts";

const MEBIBYTE = 1 << 20;

/** `nodes` are the queue's; they matter only with a hostlist or a GPU model. */
export function sbatchOptions(order: AttemptOrder, folder: string, nodes: readonly BatchNode[]): string[] {
  const { cpus, hosts, cpusAHost, wholeNodes, wallSeconds, memoryBytes, gpus, gpuModel, account } = order.resources;
  const { qos = null, cpusARank = 1, ranksUnsaid } = order.resources;
  const { matched, others } = divide(order, nodes);
  const added = readSbatchWords(order.resources.sbatchOptions ?? []);
  const addedTo = (name: string, own: string | null): string | null =>
    [own, ...added.filter((option) => option.name === name).map(({ value }) => value)].filter(Boolean).join() || null;
  const valued = {
    "job-name": jobName(order.id),
    partition: plainQueue(order),
    // Slurm reads the whole path as a pattern, also the part that it takes from the current folder.
    output: `${folder.replaceAll("%", "%%")}/batch.log`,
    "open-mode": "append",
    export: "ALL",
    ntasks: ranksUnsaid ? null : ranksOf(order.resources),
    "cpus-per-task": order.resources.cpusARank ?? null,
    nodes: hosts ?? (cpusAHost && Math.ceil(cpus / cpusAHost)),
    "ntasks-per-node": cpusAHost && Math.ceil(cpusAHost / cpusARank),
    time: wallSeconds && Math.ceil(wallSeconds / 60),
    mem: memoryBytes && `${Math.ceil(memoryBytes / MEBIBYTE)}M`,
    gres: addedTo("gres", gpus > 0 ? ["gpu", ...gpuType(gpuModel, matched), gpus].join(":") : null),
    account,
    ...slurmDependency(order),
    qos,
    // Not --nodelist, which before 23.11 asks for every node that it names.
    exclude: addedTo("exclude", compressHostlist(others.map(({ name }) => name))),
  };
  const given = Object.entries(valued).filter(([, value]) => value !== null);
  const flags = ["--parsable", "--no-requeue", ...(wholeNodes ? ["--exclusive"] : [])];
  const more = added.filter(({ name }) => !Object.hasOwn(valued, name) || name === "mem").map(optionWord);
  // Of two that disagree, sbatch takes the later.
  return [...more, ...flags, ...given.map(([name, value]) => `--${name}=${value}`)];
}

function divide(
  { hostlist, queue }: AttemptOrder,
  nodes: readonly BatchNode[],
): Record<"matched" | "others", readonly BatchNode[]> {
  if (hostlist === null) return { matched: nodes, others: [] };
  const names = new Set(expandHostlist(hostlist));
  const matched = nodes.filter(({ name }) => names.has(name));
  if (matched.length === 0) throw new SiteRefused(`${queue} has none of the nodes that matched`, "job");
  return { matched, others: nodes.filter(({ name }) => !names.has(name)) };
}

/** In the site's spelling. Where Slurm gives the GPUs no type, the job has matched them by what their nodes report. */
function gpuType(model: string | null, nodes: readonly BatchNode[]): string[] {
  const types = nodes.flatMap(({ machine }) => machine?.gpuModel ?? []);
  if (model === null || types.length === 0) return [];
  return [types.find((type) => type === model) ?? types.find((type) => isOfModel(type, model)) ?? model];
}

/** `42` or `42;cluster`. Undefined unless just one id stands among whatever else the site has sbatch print. */
export function batchIdIn(output: string): string | undefined {
  const forms = [/^Submitted batch job (\d+)(?: on cluster (\w[\w.-]*))?\s*$/gm, /^(\d+)(?:;(\w[\w.-]*))?\s*$/gm];
  const [found = []] = forms.map((form) => [...output.matchAll(form)]).filter((matches) => matches.length > 0);
  const [id, other] = new Set(found.map(([, number = "", cluster]) => joinBatchId(number, cluster)));
  return other === undefined ? id : undefined;
}

export function joinBatchId(number: string, cluster: string | undefined): string {
  return cluster === undefined ? number : `${number};${cluster}`;
}

/** The job numbers of each cluster; under undefined those of this one. What is no id of Slurm's is left out. */
export function byCluster(batchIds: readonly (string | null)[]): Map<string | undefined, string[]> {
  const groups = new Map<string | undefined, string[]>();
  for (const batchId of batchIds) {
    const [, number, cluster] = /^(\d+(?:_\d+)?)(?:;(\w[\w.-]*))?$/.exec(batchId ?? "") ?? [];
    if (number === undefined) continue;
    if (!groups.has(cluster)) groups.set(cluster, []);
    groups.get(cluster)?.push(number);
  }
  return groups;
}
