// An attempt in sbatch's words, and sbatch's answer.

import type { AttemptOrder } from "../../../contracts/attempt.ts";
import { plainQueue } from "./refusals.ts";
import { jobName } from "./scheduler.ts";

const MEBIBYTE = 1 << 20;

/** For an sbatch that runs in the attempt's folder. `excluded` is a hostlist, or empty. */
export function sbatchOptions(order: AttemptOrder, excluded: string): string[] {
  const { cpus, hosts, cpusAHost, wholeNodes, wallSeconds, memoryBytes, gpus, gpuModel, account } = order.resources;
  const valued = {
    "job-name": jobName(order.id),
    partition: plainQueue(order),
    output: "batch.log",
    "open-mode": "append",
    export: "ALL",
    ntasks: cpus,
    nodes: hosts ?? (cpusAHost && Math.ceil(cpus / cpusAHost)),
    "ntasks-per-node": cpusAHost,
    time: wallSeconds && Math.ceil(wallSeconds / 60),
    mem: memoryBytes && `${Math.ceil(memoryBytes / MEBIBYTE)}M`,
    gres: gpus > 0 ? ["gpu", ...(gpuModel ? [gpuModel] : []), gpus].join(":") : null,
    account,
    // Not --nodelist, which before 23.11 asks for every node that it names.
    exclude: excluded || null,
  };
  const given = Object.entries(valued).filter(([, value]) => value !== null);
  const flags = ["--parsable", "--no-requeue", ...(wholeNodes ? ["--exclusive"] : [])];
  return [...flags, ...given.map(([name, value]) => `--${name}=${value}`)];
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
    const [, number, cluster] = /^(\d+)(?:;(\w[\w.-]*))?$/.exec(batchId ?? "") ?? [];
    if (number === undefined) continue;
    if (!groups.has(cluster)) groups.set(cluster, []);
    groups.get(cluster)?.push(number);
  }
  return groups;
}
