// Nodes, partitions and jobs of a batch system, and nodes of a monitor, with usual values.

import type { BatchJob, BatchNode, BatchPartition } from "../../src/contracts/batch.ts";
import type { NodeHardware, ObservedNode } from "../../src/contracts/observed.ts";
import { localBatchState } from "../../src/info/model/batch-state.ts";

export const GIB = 2 ** 30;
const [IDLE] = localBatchState("", []).nodes;

export function batchNode(name: string, changes: Partial<BatchNode> = {}): BatchNode {
  const names = { name, address: name, hostname: name };
  return { ...IDLE, ...names, partitions: ["main"], cpus: 8, machine: { memoryBytes: 60 * GIB }, ...changes };
}

export function partition(changes: Partial<BatchPartition> = {}): BatchPartition {
  return { name: "main", state: "up", isDefault: true, nodes: 0, maxSeconds: null, ...changes };
}

export function batchJob(id: string, changes: Partial<BatchJob> = {}): BatchJob {
  const waiting = { state: "pending", nodes: [], startedAt: null };
  return { id, name: "sim", user: "ann", partition: "main", cpus: 1, ...waiting, ...changes };
}

export function observedNode(name: string, hardware: NodeHardware = {}, readings = {}): ObservedNode {
  return {
    name,
    stale: false,
    hardware: {
      cpuModel: "AMD EPYC 7763 64-Core Processor",
      cpuMhz: 2450,
      osName: "Rocky",
      osRelease: "9.3",
      ...hardware,
    },
    readings: { "cpu.count": 8, "memory.total_bytes": 62.5 * GIB, ...readings },
  };
}
