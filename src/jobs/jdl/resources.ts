// What a job asks of the batch system: its geometry, time, memory, GPUs and account.

import { parseDuration, parseSize } from "../../base/units.ts";
import { type Resources, resources } from "../../contracts/job-spec.ts";
import type { Description } from "./description.ts";
import { fail, quote } from "./source.ts";

const MOST = 10_000_000;

type Geometry = Pick<Resources, "cpus" | "hosts" | "cpusAHost" | "wholeNodes" | "cpusARank">;

/** DIRAC's tags that ask for resources. Any other names software. */
const RESOURCE_TAGS = {
  processors: /^([1-9]\d{0,4})Processors$/i,
  gigabytes: /^([1-9]\d{0,4})GB$/i,
  several: /^MultiProcessor$/i,
  wholeNode: /^WholeNode$/i,
  gpu: /^GPU$/i,
} as const;

export function tagsOf(job: Description): string[] {
  return [...job.texts("Tags"), ...job.texts("Tag")].map(({ text }) => text.trim());
}

export function isResourceTag(tag: string): boolean {
  return Object.values(RESOURCE_TAGS).some((pattern) => pattern.test(tag));
}

/** The largest figure among the tags of a kind; 1 for a kind without figures. */
function tagged(job: Description, kind: keyof typeof RESOURCE_TAGS): number | undefined {
  const matches = tagsOf(job).map((tag) => RESOURCE_TAGS[kind].exec(tag));
  return matches.reduce((most, match) => (match ? Math.max(most, Number(match[1] ?? 1)) : most), 0) || undefined;
}

export function readResources(job: Description): Resources {
  const gpuModel = readWord(job, "GPUModel");
  const gigabytes = tagged(job, "gigabytes");
  const memory = readAmount(job, "Memory", memoryOf, '"4G" or "512M"');
  const gpus = job.integer("GPUNumber", 0, 1024) ?? tagged(job, "gpu") ?? (gpuModel === null ? 0 : 1);
  if (gpus === 0 && gpuModel !== null) job.warn("GPUModel", "GPUModel is ignored, since GPUNumber is 0");
  // Not a spread, which is slow enough in Node 20 to show in a large sweep.
  return Object.assign(readGeometry(job), {
    wallSeconds: readAmount(job, "WallTime", secondsOf, '"90m", "2h" or "1-12:00:00", under 115 days'),
    memoryBytes: memory ?? (gigabytes === undefined ? null : gigabytes * 1024 ** 3),
    gpus,
    gpuModel: gpus === 0 ? null : gpuModel,
    account: readWord(job, "Account"),
  });
}

function readGeometry(job: Description): Geometry {
  const count = (name: string): number | undefined => job.integer(name, 1, MOST);
  const wholeNodes = job.flag("WholeNodes") ?? job.flag("WholeNode") ?? tagged(job, "wholeNode") !== undefined;
  const [cpuNumber, nodeNumber, hostNumber] = [count("CpuNumber"), count("NodeNumber"), count("HostNumber")];
  const onOneHost = diracProcessors(job);
  if (onOneHost !== undefined) {
    const other = ["CpuNumber", "NodeNumber", "HostNumber", "SMPGranularity", "CpusPerRank"].find((name) =>
      job.get(name),
    );
    if (other) fail(job.at(other), `${other} cannot be combined with DIRAC's number of processors`);
    return { cpus: onOneHost, hosts: 1, cpusAHost: onOneHost, wholeNodes };
  }
  const nodesAsHosts = cpuNumber === undefined ? undefined : nodeNumber;
  if (nodesAsHosts !== undefined && hostNumber === undefined) {
    job.warn("NodeNumber", "beside CpuNumber, NodeNumber counts hosts; write HostNumber to be plain");
  } else if (nodesAsHosts !== undefined && nodesAsHosts !== hostNumber) {
    job.warn("NodeNumber", "NodeNumber is ignored beside CpuNumber and HostNumber");
  }
  const [hosts, cpusAHost, cpusARank] = [hostNumber ?? nodesAsHosts, count("SMPGranularity"), count("CpusPerRank")];
  const oneRankAHost = cpusARank !== undefined && cpusAHost === undefined ? (hosts ?? 1) * cpusARank : undefined;
  const geometry = settle(job, { cpus: cpuNumber ?? nodeNumber ?? oneRankAHost, hosts, cpusAHost }, wholeNodes);
  return cpusARank === undefined ? geometry : inRanks(job, geometry, cpusARank);
}

function inRanks(job: Description, geometry: Geometry, cpusARank: number): Geometry {
  const { cpus, hosts, cpusAHost } = geometry;
  const place = job.at("CpusPerRank");
  if (cpus > MOST) fail(place, `the job would have more than ${MOST} CPUs`);
  const uneven = [cpus, cpusAHost ?? 0].find((count) => count % cpusARank !== 0);
  if (uneven !== undefined) fail(place, `CpusPerRank: ${uneven} CPUs cannot be divided into ranks of ${cpusARank}`);
  if ((hosts ?? 1) > cpus / cpusARank) fail(place, `CpusPerRank: ${hosts} hosts are more than the job's ranks`);
  return { ...geometry, cpusARank };
}

function diracProcessors(job: Description): number | undefined {
  const most = job.integer("MaxNumberOfProcessors", 1, MOST);
  const exact = job.integer("NumberOfProcessors", 1, MOST);
  const least = job.integer("MinNumberOfProcessors", 1, MOST) ?? tagged(job, "processors");
  const cpus = exact ?? least ?? (tagged(job, "several") === undefined ? undefined : 2);
  if (most !== undefined && most !== (cpus ?? 1)) {
    job.warn("MaxNumberOfProcessors", `MaxNumberOfProcessors is ignored: the job gets ${cpus ?? 1}`);
  }
  return cpus;
}

type Asked = Readonly<Record<"cpus" | "hosts" | "cpusAHost", number | undefined>>;

function settle(job: Description, asked: Asked, wholeNodes: boolean): Geometry {
  const { hosts, cpusAHost } = asked;
  const filled = (hosts ?? 1) * (cpusAHost ?? 1);
  if (filled > MOST) fail(job.at("SMPGranularity"), `the job would have more than ${MOST} CPUs`);
  const cpus = asked.cpus ?? filled;
  const hostsNeeded = cpusAHost === undefined ? undefined : Math.ceil(cpus / cpusAHost);
  let conflict: string | undefined;
  if (hosts !== undefined && hosts > cpus) conflict = `${hosts} hosts are more than the job's ${cpus} CPUs`;
  else if (cpusAHost !== undefined && cpusAHost > cpus)
    conflict = `${cpusAHost} CPUs a host are more than the job's ${cpus}`;
  else if (hosts !== undefined && hostsNeeded !== undefined && hosts !== hostsNeeded) {
    conflict = `${hosts} hosts with ${cpusAHost} CPUs each do not make ${cpus} CPUs`;
  }
  if (conflict === undefined)
    return { cpus, hosts: hosts ?? hostsNeeded ?? null, cpusAHost: cpusAHost ?? null, wholeNodes };
  const blamed = ["SMPGranularity", "HostNumber"].find((name) => job.get(name)) ?? "NodeNumber";
  if (!wholeNodes) fail(job.at(blamed), `${blamed}: ${conflict}`);
  // With whole nodes, CREAM goes by the hosts and not by the count of CPUs.
  job.warn(blamed, `${conflict}; with WholeNodes the job gets ${filled}`);
  return { cpus: filled, hosts: hosts ?? 1, cpusAHost: cpusAHost ?? null, wholeNodes };
}

/** A bare number is refused, as every batch system has another unit for it. */
function readAmount(job: Description, name: string, parse: (text: string) => number | undefined, examples: string) {
  const text = job.text(name)?.trim();
  if (text === undefined) return null;
  const isBare = /^[\d.]+$/.test(text);
  if (isBare && job.isReferredTo(name)) {
    job.warn(name, `${name} has no unit, so the batch system is not asked for it`);
    return null;
  }
  const amount = isBare ? undefined : parse(text);
  return (
    amount || fail(job.at(name), `${name}: expected an amount with its unit, such as ${examples}; found ${quote(text)}`)
  );
}

function memoryOf(text: string): number | undefined {
  const bytes = parseSize(text);
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

function secondsOf(text: string): number | undefined {
  const clock = /^(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)$/.exec(text);
  const duration = clock ? `${clock[1] ?? 0}d${clock[2]}h${clock[3]}m${clock[4]}s` : text;
  const seconds = Math.ceil((parseDuration(duration) ?? 0) / 1000);
  return seconds <= MOST ? seconds : undefined;
}

export function readWord(job: Description, name: string): string | null {
  const word = job.text(name)?.trim() ?? null;
  if (word === null || resources.shape.account.safeParse(word).success) return word;
  return fail(job.at(name), `${name}: expected one word of letters, digits and _ . @ + -, found ${quote(word)}`);
}
