// Reads `scontrol --oneliner show partitions`, which costs the controller far less than sinfo does.

import type { BatchPartition } from "../../contracts/batch.ts";
import { unreadable } from "./client.ts";

export const PARTITIONS_COMMAND = ["scontrol", "--all", "--local", "--oneliner", "show", "partitions"];

const TIME = "(?:\\d+-)?\\d+:\\d+:\\d+";

export function parsePartitions(output: string): BatchPartition[] {
  if (output === "No partitions in the system\n") return [];
  if (!output.endsWith("\n")) throw unreadable("partitions", "the output is empty or cut short", output.slice(-80));
  return output.trimEnd().split("\n").map(parsePartition);
}

function parsePartition(line: string): BatchPartition {
  const optional = (key: string, shape: string): string | undefined =>
    new RegExp(`(?:^| )${key}=(${shape})(?: |$)`).exec(line)?.[1];
  const number = (key: string): number | undefined => {
    const digits = optional(key, "\\d+");
    return digits === undefined ? undefined : Number(digits);
  };
  const names = (key: string): string[] | undefined => optional(key, "(?!ALL(?: |$))\\S+")?.split(",");
  const field = (key: string, shape: string): string => {
    const value = optional(key, shape);
    if (value === undefined) throw unreadable("partitions", `no valid ${key}`, line);
    return value;
  };
  return {
    name: field("PartitionName", "\\S+"),
    state: field("State", "\\S+").toLowerCase(),
    isDefault: field("Default", "YES|NO") === "YES",
    nodes: Number(field("TotalNodes", "\\d+")),
    maxSeconds: limitInSeconds(field("MaxTime", `UNLIMITED|${TIME}`)),
    defaultSeconds: limitInSeconds(optional("DefaultTime", TIME) ?? "UNLIMITED") ?? undefined,
    maxNodesPerJob: number("MaxNodes"),
    maxCpusPerNode: number("MaxCPUsPerNode"),
    priority: number("PriorityTier"),
    allowedAccounts: names("AllowAccounts"),
    deniedAccounts: names("DenyAccounts"),
    allowedGroups: names("AllowGroups"),
    hidden: optional("Hidden", "YES") ? true : undefined,
  };
}

function limitInSeconds(text: string): number | null {
  if (text === "UNLIMITED") return null;
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = text.split(/[-:]/).map(Number).reverse();
  return ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
}
