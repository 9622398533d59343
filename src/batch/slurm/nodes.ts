// Reads `scontrol show nodes`. Unlike sinfo it lists nodes that are in no partition, lists each node once,
// and indents every line of a reason, so that no reason can pass for a field or a node.

import type { BatchMachine, BatchNode } from "../../contracts/batch.ts";
import { unreadable } from "./client.ts";
import { type NodeState, readNodeState } from "./node-state.ts";

export const NODES_COMMAND = ["scontrol", "--all", "--future", "--local", "show", "nodes"];

const FREE_TEXT = /\n {3}(?:Reason|Comment|Extra)=/;
const REASON = /^\n {3}Reason=([^\n]*)((?:\n {10}[^\n]*)*)/;
const SIGNATURE = / \[([^\s[\]]+)@[\dT:-]+\]$/;
const MIB = 2 ** 20;
// What RealMemory is where slurm.conf does not give it.
const UNSET_MEMORY_MIB = 1;

export function parseNodes(output: string): BatchNode[] {
  if (output === "No nodes in the system\n") return [];
  if (!output.startsWith("NodeName=")) throw unreadable("nodes", "no node is listed", output);
  if (!output.endsWith("\n\n")) throw unreadable("nodes", "the output is cut short", output.slice(-80));
  const states = new Map<string, NodeState>();
  const nodes = new Map<string, BatchNode>();
  for (const record of output.split(/\n\n(?=NodeName=)/)) {
    const node = parseNode(record, states);
    if (nodes.has(node.name)) throw unreadable("nodes", `${node.name} is listed twice`, "");
    nodes.set(node.name, node);
  }
  return [...nodes.values()];
}

function parseNode(record: string, states: Map<string, NodeState>): BatchNode {
  const freeText = record.search(FREE_TEXT);
  const fields = freeText < 0 ? record : record.slice(0, freeText);
  const required = (key: string, pattern: RegExp): string => {
    const value = pattern.exec(fields)?.[1];
    if (value === undefined) throw unreadable("nodes", `no valid ${key}`, record);
    return value;
  };
  const name = required("NodeName", /^NodeName=(\S+)/);
  const stateText = required("State", /\n {3}State=(\S+)/);
  const state = states.get(stateText) ?? readNodeState(stateText);
  states.set(stateText, state);
  // Without an accounting database, Slurm 23.11 to 25.11 go on printing a reason after the node is resumed.
  const inService = state.understood && !state.drain && !state.down && !state.rebooting;
  return {
    name,
    ...state,
    ...parseReason(inService ? "" : record.slice(fields.length)),
    address: /\n {3}NodeAddr=(\S+)/.exec(fields)?.[1] ?? name,
    hostname: / NodeHostName=(\S+)/.exec(fields)?.[1] ?? name,
    partitions: /\n {3}Partitions=(\S+)/.exec(fields)?.[1]?.split(",") ?? [],
    cpus: Number(required("CPUTot", / CPUTot=(\d+)\s/)),
    allocatedCpus: Number(required("CPUAlloc", / CPUAlloc=(\d+)\s/)),
    machine: parseMachine(fields),
  };
}

function parseMachine(fields: string): BatchMachine {
  const number = (pattern: RegExp): number | undefined => {
    const digits = pattern.exec(fields)?.[1];
    return digits === undefined ? undefined : Number(digits);
  };
  const { cpus, gpus } = parseUsableResources(fields);
  const sockets = number(/ Sockets=(\d+)/);
  const coresPerSocket = number(/ CoresPerSocket=(\d+)/);
  const memoryMib = number(/ RealMemory=(\d+)/) ?? UNSET_MEMORY_MIB;
  const freeMib = number(/ FreeMem=(\d+)/);
  const [, osName, kernel] = / OS=(\S+) (\d\S*)/.exec(fields) ?? [];
  return {
    jobCpus: cpus || undefined,
    sockets,
    cores: sockets && coresPerSocket && sockets * coresPerSocket,
    memoryBytes: memoryMib > UNSET_MEMORY_MIB ? memoryMib * MIB : undefined,
    freeMemoryBytes: freeMib && freeMib * MIB,
    gpus,
    gpuModel: / Gres=(?:\S*,)?gpu:(?!no_consume:)([^:,(\s]+):\d/.exec(fields)?.[1],
    features: / ActiveFeatures=([^\s(]\S*)/.exec(fields)?.[1]?.split(","),
    architecture: / Arch=(\S+)/.exec(fields)?.[1],
    osName,
    kernel,
    load: number(/ CPULoad=(\d+(?:\.\d+)?)/),
  };
}

/** What a job can have of one node. CPUEfctv leaves out the cores that are set aside for the system. */
export function parseUsableResources(record: string): { cpus: number; gpus: number } {
  // Such as gpu:a100:4(S:0-1),gpu:2,shard:64.
  const resources = /\n {3}Gres=(\S+)/.exec(record)?.[1] ?? "";
  const gpuCounts = [...resources.matchAll(/(?:^|,)gpu(?::[^:,(]+)*:(\d+)(?=[(,]|$)/g)];
  return {
    cpus: Number(/ CPUEfctv=(\d+)\s/.exec(record)?.[1] ?? 0),
    gpus: gpuCounts.reduce((sum, [, count]) => sum + Number(count), 0),
  };
}

/** Slurm signs the first line of a reason with ` [user@time]`. */
function parseReason(freeText: string): Pick<BatchNode, "reason" | "reasonBy"> {
  const [, first, rest = ""] = REASON.exec(freeText) ?? [];
  if (first === undefined) return { reason: null, reasonBy: null };
  return {
    reason: first.replace(SIGNATURE, "") + rest.replace(/\n {10}/g, "\n"),
    reasonBy: SIGNATURE.exec(first)?.[1] ?? null,
  };
}
