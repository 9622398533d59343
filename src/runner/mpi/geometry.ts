// How many ranks go on each host: by node, else by socket, else by core, else a total, else one a slot.

import { readFileIfPresent } from "../../base/files.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { plural } from "../../base/text.ts";
import { type HostCounts, total } from "./allocation.ts";
import type { Environment } from "./request.ts";
import { countIn, switchIn } from "./variables.ts";

export interface Geometry {
  /** Without the hosts that get none. */
  readonly ranks: HostCounts;
  /** Set if the same number was asked for on every host. */
  readonly ranksAHost?: number;
  readonly isOversubscribed: boolean;
}

export function planGeometry(slots: HostCounts, env: Environment, defaultRanks = total(slots)): Geometry {
  const ranksAHost = askedAHost(env);
  const ranks =
    ranksAHost === undefined
      ? fillSlots(slots, countIn(env, "I2G_MPI_NP") ?? defaultRanks)
      : new Map([...slots.keys()].map((host) => [host, ranksAHost]));
  const isOversubscribed = [...ranks].some(([host, count]) => count > (slots.get(host) ?? 0));
  return { ranks, ranksAHost, isOversubscribed };
}

/** The slots that each rank has to itself, on the fullest host. */
export function threadsARank(slots: HostCounts, ranks: HostCounts, env: Environment): number {
  const shares = [...ranks].map(([host, count]) => Math.floor((slots.get(host) ?? 1) / count));
  const fewest = shares.reduce((least, share) => Math.min(least, share));
  return Math.max(1, fewest) * (countIn(env, "SLURM_CPUS_PER_TASK") ?? 1);
}

/** `4 ranks on n[1-2]`. */
export function describeCounts(counts: HostCounts, noun: string): string {
  return `${plural(total(counts), noun)} on ${compressHostlist(counts.keys())}`;
}

function askedAHost(env: Environment): number | undefined {
  const asked = (count: string, single: string) => countIn(env, count) ?? (switchIn(env, single) ? 1 : undefined);
  const aNode = asked("I2G_MPI_PER_NODE", "I2G_MPI_SINGLE_PROCESS");
  const aSocket = asked("I2G_MPI_PER_SOCKET", "I2G_MPI_SINGLE_SOCKET");
  const aCore = asked("I2G_MPI_PER_CORE", "I2G_MPI_SINGLE_CORE");
  if (aNode !== undefined) return aNode;
  if (aSocket !== undefined) return aSocket * topology(env).sockets;
  if (aCore === undefined) return undefined;
  const { sockets, coresASocket } = topology(env);
  return aCore * sockets * coresASocket;
}

/** This host's; the others are taken to be like it. */
function topology(env: Environment): { sockets: number; coresASocket: number } {
  const cpuinfo = readFileIfPresent("/proc/cpuinfo") ?? "";
  const sockets = new Set(cpuinfo.match(/^physical id\s*:.*$/gm)).size || 1;
  const processors = cpuinfo.match(/^processor\s*:/gm)?.length ?? 1;
  const cores = Number(/^cpu cores\s*:\s*(\d+)/m.exec(cpuinfo)?.[1]) || Math.ceil(processors / sockets);
  return {
    sockets: countIn(env, "MPI_START_SOCKETS") ?? sockets,
    coresASocket: countIn(env, "MPI_START_COREPERSOCKET") ?? cores,
  };
}

/** Fills the hosts in order, and deals any ranks beyond the slots evenly. */
function fillSlots(slots: HostCounts, wanted: number): HostCounts {
  const surplus = Math.max(0, wanted - total(slots));
  const ranks = new Map<string, number>();
  let left = wanted - surplus;
  for (const [index, [host, count]] of [...slots].entries()) {
    if (left === 0) break;
    const within = Math.min(count, left);
    const beyond = Math.floor(surplus / slots.size) + (index < surplus % slots.size ? 1 : 0);
    ranks.set(host, within + beyond);
    left -= within;
  }
  return ranks;
}
