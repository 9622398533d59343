// What the controller's configuration says of preemption.

import { type RunCommand, runCommand } from "../../base/command.ts";
import type { BatchPartition } from "../../contracts/batch.ts";
import { parseNodeList, query } from "./client.ts";
import { PARTITIONS_COMMAND, parsePartitions } from "./partitions.ts";

/** Modes are in lower case, such as `gang` and `suspend`. */
export interface Preemption {
  readonly type: string;
  readonly modes: readonly string[];
  readonly partitions: readonly (BatchPartition & { readonly hosts: string[]; readonly modes: string[] })[];
}

export async function readPreemption(run: RunCommand = runCommand): Promise<Preemption> {
  const [config, listed] = await Promise.all([
    query(run, ["scontrol", "show", "config"]),
    query(run, PARTITIONS_COMMAND),
  ]);
  const lines = listed.split("\n");
  const partitions = parsePartitions(listed).map((partition, index) => {
    const field = (key: string): string => new RegExp(` ${key}=(\\S+)`).exec(lines[index] ?? "")?.[1] ?? "";
    const hosts = parseNodeList("partitions", field("Nodes").replace("(null)", ""));
    return { ...partition, hosts, modes: modesIn(field("PreemptMode")) };
  });
  const setting = (key: string): string => new RegExp(`^${key} *= (\\S+)`, "m").exec(config)?.[1] ?? "";
  return { type: setting("PreemptType"), modes: modesIn(setting("PreemptMode")), partitions };
}

function modesIn(text: string): string[] {
  return text.toLowerCase().split(",");
}
