// Which nodes can be tested, and which are alike enough to be paired and compared. Pure.

import { sortedByNodeName } from "../../base/hostlist.ts";
import type { BatchNode, BatchPartition } from "../../contracts/batch.ts";
import type { Group } from "./evidence.ts";

export interface PlacedGroup extends Group {
  readonly partition: BatchPartition;
}

/** `isReserved`: the sweep runs inside a reservation of its own. */
export function whyNotIdle(node: BatchNode, isReserved = false): string | undefined {
  if (node.drain || node.down) return `it is ${node.state}`;
  if (node.busy) return "jobs are running on it";
  if (!node.understood || node.powerSaved || node.rebooting) return `it is ${node.state}`;
  if (!node.responding) return "the batch system does not hear it";
  return !isReserved && (node.maintenance || node.reserved) ? "it is in a reservation" : undefined;
}

/** Those that can run a job on two nodes, the best for a sweep first. */
export function usablePartitions(partitions: readonly BatchPartition[], only: readonly string[]): BatchPartition[] {
  const usable = partitions.filter(({ state, maxNodesPerJob = 2 }) => state === "up" && maxNodesPerJob >= 2);
  if (only.length > 0) return only.flatMap((wanted) => usable.filter(({ name }) => name === wanted));
  return usable.sort((a, b) => Number(b.isDefault) - Number(a.isDefault) || b.nodes - a.nodes);
}

export function likenessOf({ cpus, machine }: BatchNode): string {
  return JSON.stringify([cpus, machine?.gpus ?? 0, machine?.features?.toSorted() ?? []]);
}

/**
 * Each node goes to the first of the partitions that has it; one that is in none is left out.
 * `turn` shifts the order, so that from sweep to sweep a node meets other partners in other roles.
 */
export function formGroups(
  nodes: readonly BatchNode[],
  partitions: readonly BatchPartition[],
  turn: number,
): PlacedGroup[] {
  const partitionOf = (node: BatchNode) => partitions.find(({ name }) => node.partitions.includes(name));
  return partitions.flatMap((partition) => {
    const kinds = new Map<string, string[]>();
    for (const node of nodes.filter((each) => partitionOf(each) === partition)) {
      const alike = kinds.get(likenessOf(node)) ?? [];
      kinds.set(likenessOf(node), alike);
      alike.push(node.name);
    }
    const [largest, ...others] = [...kinds.values()].sort((a, b) => b.length - a.length);
    if (largest === undefined) return [];
    // It takes three to tell which of two is at fault.
    const strays = others.filter((kind) => kind.length < 3).flat();
    const rest = others.filter((kind) => kind.length >= 3);
    return [
      { partition, nodes: [...inOrder(largest, turn), ...strays], unlike: new Set(strays) },
      ...rest.map((kind) => ({ partition, nodes: inOrder(kind, turn) })),
    ];
  });
}

function inOrder(names: readonly string[], turn: number): string[] {
  const sorted = sortedByNodeName(names, String);
  const shift = turn % Math.min(sorted.length, 2);
  return [...sorted.slice(shift), ...sorted.slice(0, shift)];
}
