// The site's nodes, each joined from what its monitor, the batch system and its checks say.

import { compareNodeNames, withoutDomain } from "../../base/hostlist.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import type { Health } from "../../contracts/health.ts";
import type { NodeHardware, ObservedNode } from "../../contracts/observed.ts";
import { LOCAL } from "./batch-state.ts";
import type { SiteInputs } from "./inputs.ts";

export interface Member {
  readonly name: string;
  /** Its monitor's name for its cluster, unless the batch system has it. */
  readonly cluster: string | undefined;
  /** Its monitor's name for it; undefined unless it is heard now. */
  readonly heardAs?: string;
  readonly inBatch: BatchNode | undefined;
  readonly hardware: NodeHardware;
  /** What programs can have of its memory. */
  readonly memoryBytes: number | undefined;
  readonly swapBytes: number | undefined;
  /** Empty unless it is heard now. */
  readonly readings: Readonly<Record<string, number>>;
  readonly usable: boolean;
  readonly slots: number;
  readonly freeSlots: number;
  /** Usable, and with no job. */
  readonly isFree: boolean;
}

const NOT_STARTING_JOBS = ["unknown", "initializing", "busy", "rebooting"];

/** Whether a node that the batch system does not list is thereby of no use to jobs. */
export function isScheduled({ batch }: SiteInputs): boolean {
  return batch !== undefined && batch.system !== LOCAL;
}

/** In the order of their names. */
export function membersOf(inputs: SiteInputs): Member[] {
  const listed = inputs.batch?.nodes.filter(({ state }) => state !== "future") ?? [];
  const aliases = new Map<string, string>();
  for (const key of ["address", "hostname", "name"] as const) {
    for (const node of listed) aliases.set(node[key], node.name);
  }
  const observed = new Map<string, ObservedNode>();
  for (const node of inputs.nodes ?? []) {
    const name = aliases.get(node.name) ?? aliases.get(withoutDomain(node.name)) ?? node.name;
    if (!observed.has(name)) observed.set(name, node);
  }
  const inBatch = new Map(listed.map((node) => [node.name, node]));
  const names = [...new Set([...inBatch.keys(), ...observed.keys()])].sort(compareNodeNames);
  return names.map((name) => {
    const seen = observed.get(name);
    const health = inputs.healthOf?.(name) ?? (seen && inputs.healthOf?.(seen.name));
    const node = inBatch.get(name);
    const usable = isHealthy(health, seen, node) && (node ? isSchedulable(node) : !isScheduled(inputs));
    return join(name, seen, node, usable);
  });
}

/** Of a node that nothing watches, or that the batch system has switched off, its word is taken. */
function isHealthy(health: Health | undefined, seen: ObservedNode | undefined, node: BatchNode | undefined): boolean {
  if (health !== undefined && health !== "healthy" && health !== "unknown") return false;
  return node?.powerSaved || (health !== "unknown" && !seen?.stale);
}

function isSchedulable(node: BatchNode): boolean {
  const heldBack = node.drain || node.down || node.rebooting || node.maintenance || node.reserved;
  const answers = node.responding || node.powerSaved;
  return node.understood && answers && !heldBack && !NOT_STARTING_JOBS.includes(node.state);
}

function join(name: string, seen: ObservedNode | undefined, node: BatchNode | undefined, usable: boolean): Member {
  const hardware = hardwareOf(seen, node);
  const readings = currentReadings(seen, node);
  const slots = node?.machine?.jobCpus ?? hardware.logicalCpus ?? 0;
  const taken = node ? allocatedOf(node) : Math.round(readings["load.one"] ?? 0);
  return {
    name,
    cluster: node ? undefined : seen?.cluster,
    heardAs: seen?.stale ? undefined : seen?.name,
    inBatch: node,
    hardware,
    memoryBytes: node?.machine?.memoryBytes ?? seen?.readings["memory.total_bytes"] ?? hardware.memoryBytes,
    swapBytes: seen?.readings["memory.swap_total_bytes"],
    readings,
    usable,
    slots,
    freeSlots: usable ? Math.max(0, slots - taken) : 0,
    isFree: usable && taken === 0 && !node?.busy,
  };
}

/** A node that one job has to itself may show CPUs that nobody can get. */
function allocatedOf(node: BatchNode): number {
  return node.state === "allocated" ? node.cpus : node.allocatedCpus;
}

/** Counts are the batch system's, since they are what a job can ask for, and stay when a part fails. */
function hardwareOf(seen: ObservedNode | undefined, node: BatchNode | undefined): NodeHardware {
  const own = seen?.hardware ?? {};
  const stated = node?.machine ?? {};
  const ownCpus = own.logicalCpus ?? seen?.readings["cpu.count"];
  const logicalCpus = node?.cpus || ownCpus;
  const layout = logicalCpus === ownCpus && own.sockets !== undefined ? own : stated;
  return {
    ...own,
    logicalCpus,
    sockets: layout.sockets,
    cores: layout.cores,
    memoryBytes: stated.memoryBytes ?? own.memoryBytes ?? seen?.readings["memory.total_bytes"],
    architecture: own.architecture ?? stated.architecture,
    osName: own.osName ?? stated.osName,
    kernel: own.kernel ?? stated.kernel,
    gpus: stated.gpus || (own.gpus ?? seen?.readings["gpu.count"] ?? 0),
    gpuModel: own.gpuModel ?? stated.gpuModel,
  };
}

function currentReadings(seen: ObservedNode | undefined, node: BatchNode | undefined): Member["readings"] {
  if (seen && !seen.stale) return seen.readings;
  if (node?.machine?.load === undefined || !node.responding || node.powerSaved) return {};
  const { load, memoryBytes, freeMemoryBytes } = node.machine;
  if (memoryBytes === undefined || freeMemoryBytes === undefined) return { "load.one": load };
  return {
    "load.one": load,
    "memory.total_bytes": memoryBytes,
    "memory.available_bytes": Math.min(freeMemoryBytes, memoryBytes),
  };
}
