// An attempt in qsub's words. PBS asks for so many CPUs on each host, and can name hosts but not leave any out.

import type { AttemptOrder } from "../../../contracts/attempt.ts";
import { type Resources, ranksOf } from "../../../contracts/job-spec.ts";
import { SiteRefused } from "../job-site.ts";
import { pbsDependency } from "./dependency.ts";
import { plainQueue } from "./refusals.ts";
import { jobName } from "./scheduler.ts";

export interface Candidate {
  /** As PBS calls it. */
  readonly host: string;
  readonly cpus: number;
  readonly freeCpus: number;
  readonly usable: boolean;
}

/** What the job gets on one host. */
interface Share {
  readonly cpus: number;
  readonly host?: string;
}

const MEBIBYTE = 1 << 20;

/** Whether the request depends on the hosts that the job may get. */
export function needsCandidates({ hostlist, resources }: AttemptOrder): boolean {
  return hostlist !== null || (asksOfEachHost(resources) && hostCount(resources) === undefined);
}

/** For a qsub that runs in the attempt's folder. */
export function qsubOptions(
  flavour: "openpbs" | "torque",
  order: AttemptOrder,
  candidates: readonly Candidate[],
): string[] {
  const { resources } = order;
  const shares = sharesOf(order, candidates);
  const limits = flavour === "torque" ? torqueLimits(resources, shares) : openPbsLimits(resources, shares);
  if (resources.wallSeconds !== null) limits.push(`walltime=${clockTime(resources.wallSeconds)}`);
  return [
    ...["-N", jobName(order.id), "-q", plainQueue(order), "-r", "n", "-m", "n", "-j", "oe", "-o", "batch.log"],
    ...(resources.account === null ? [] : ["-A", resources.account]),
    ...(flavour === "torque" && resources.qos !== undefined ? ["-l", `qos=${resources.qos}`] : []),
    ...(flavour === "torque" && resources.wholeNodes ? ["-n"] : []),
    ...pbsDependency(order),
    ...limits.flatMap((limit) => ["-l", limit]),
  ];
}

function asksOfEachHost({ memoryBytes, gpus, wholeNodes }: Resources): boolean {
  return memoryBytes !== null || gpus > 0 || wholeNodes;
}

function hostCount({ cpus, hosts, cpusAHost, cpusARank = 1 }: Resources): number | undefined {
  if (hosts !== null) return hosts;
  if (cpusAHost !== null) return Math.ceil(cpus / cpusAHost);
  return cpus === cpusARank ? 1 : undefined;
}

/** Undefined where PBS may put each CPU where it likes. */
function sharesOf(order: AttemptOrder, candidates: readonly Candidate[]): Share[] | undefined {
  const { resources, hostlist } = order;
  const { cpus, cpusARank = 1 } = resources;
  if (needsCandidates(order) && candidates.length === 0) {
    throw new SiteRefused(`${order.queue} has none of the nodes that matched`, "job");
  }
  const count = hostCount(resources) ?? (needsCandidates(order) ? fewestHosts(cpus, candidates) : undefined);
  if (count === undefined) return undefined;
  const sizes = Array.from(
    { length: count },
    (_, index) => Math.ceil((ranksOf(resources) - index) / count) * cpusARank,
  ).filter(Boolean);
  if (hostlist === null) return sizes.map((size) => ({ cpus: size }));

  const [largest = 1] = sizes;
  const freest = candidates
    .filter((candidate) => candidate.cpus >= largest)
    .sort((a, b) => Number(b.usable) - Number(a.usable) || b.freeCpus - a.freeCpus);
  if (freest.length < sizes.length) {
    throw new SiteRefused(`it needs ${sizes.length} nodes with ${largest} CPUs, and ${freest.length} matched`, "job");
  }
  return sizes.map((size, index) => ({ cpus: size, host: freest[index]?.host }));
}

function fewestHosts(cpus: number, candidates: readonly Candidate[]): number {
  const largest = candidates.reduce((most, candidate) => Math.max(most, candidate.cpus), 1);
  return Math.ceil(cpus / largest);
}

/** Like shares are counted; a share on a named host stands alone. */
function folded(shares: readonly Share[]): (Share & { count: number })[] {
  const groups: (Share & { count: number })[] = [];
  for (const share of shares) {
    const last = groups.at(-1);
    if (last && share.host === undefined && last.cpus === share.cpus) last.count += 1;
    else groups.push({ ...share, count: 1 });
  }
  return groups;
}

function openPbsLimits(resources: Resources, shares: readonly Share[] | undefined): string[] {
  const { memoryBytes, gpus, wholeNodes, cpusARank = 1 } = resources;
  if (shares === undefined) return [`select=${ranksOf(resources)}:ncpus=${cpusARank}:mpiprocs=1`, "place=free"];
  const chunks = folded(shares).map(({ count, cpus, host }) =>
    [
      `${count}:ncpus=${cpus}:mpiprocs=${Math.ceil(cpus / cpusARank)}`,
      ...(memoryBytes === null ? [] : [`mem=${Math.ceil(memoryBytes / MEBIBYTE)}mb`]),
      ...(gpus === 0 ? [] : [`ngpus=${gpus}`]),
      ...(host === undefined ? [] : [`host=${host}`]),
    ].join(":"),
  );
  return [`select=${chunks.join("+")}`, wholeNodes ? "place=scatter:exclhost" : "place=scatter"];
}

function torqueLimits(resources: Resources, shares: readonly Share[] | undefined): string[] {
  const { memoryBytes, gpus, cpusARank = 1 } = resources;
  if (shares === undefined && cpusARank > 1) return [`nodes=${ranksOf(resources)}:ppn=${cpusARank}`];
  if (shares === undefined) return [`procs=${resources.cpus}`];
  const groups = folded(shares).map(
    ({ count, cpus, host }) => `${host ?? count}:ppn=${cpus}${gpus === 0 ? "" : `:gpus=${gpus}`}`,
  );
  // Its `mem` is for the whole job.
  const memory = memoryBytes === null ? [] : [`mem=${Math.ceil(memoryBytes / MEBIBYTE) * shares.length}mb`];
  return [`nodes=${groups.join("+")}`, ...memory];
}

function clockTime(seconds: number): string {
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}
