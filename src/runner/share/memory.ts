// How much memory is left on this host before the allocation, or the node, is at risk.

import { formatSize } from "../../base/units.ts";
import type { Sides } from "./census.ts";
import type { Parties } from "./messages.ts";
import { nodeMemory, residentBytes } from "./proc.ts";

const MEBIBYTE = 1 << 20;
/** The guest's runner and a throttle. */
export const SHARING_BYTES = 128 * MEBIBYTE;
const LEAST_RESERVE_BYTES = 48 * MEBIBYTE;
const MOST_NODE_RESERVE_BYTES = 1024 * MEBIBYTE;

export interface Room {
  /** Below 0, the reserve is being used. */
  readonly bytes: number;
  /** Which bound is the nearer, in words. */
  readonly detail: string;
}

export function measureRoom({ batch, guest }: Sides, { runners }: Parties, limit: number | null): Room {
  const pids = [...batch, ...guest].map(({ pid }) => pid);
  const all = new Set([...pids, process.pid, runners?.batch ?? process.pid, runners?.guest ?? process.pid]);
  const used = limit === null ? 0 : [...all].reduce((sum, pid) => sum + residentBytes(pid), 0);
  return roomWithin(limit, used, nodeMemory());
}

export function roomWithin(limit: number | null, used: number, node: { total: number; available: number }): Room {
  const onNode = node.available - Math.min(node.total / 20, MOST_NODE_RESERVE_BYTES);
  const inLimit = limit === null ? onNode : limit - Math.max(limit / 10, LEAST_RESERVE_BYTES) - used;
  if (limit !== null && inLimit <= onNode) {
    return { bytes: inLimit, detail: `${formatSize(used)} of the allocation's ${formatSize(limit)} were in use` };
  }
  return { bytes: onNode, detail: `the node had ${formatSize(node.available)} left` };
}
