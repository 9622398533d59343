// TORQUE.

import type { BatchMachine } from "../../contracts/batch.ts";
import { integer, type PbsClient, type PbsRecord, required } from "./client.ts";
import type { Flavour, Vnode } from "./flavour.ts";
import { readNodeBlocks, readTaggedJobs } from "./formats.ts";
import { countSlots } from "./jobs.ts";
import { numberOf, sizeOf } from "./values.ts";

export const TORQUE: Flavour = {
  id: "torque",
  title: "TORQUE",
  vnodes: async (client) => readNodeBlocks(await client.listing(["pbsnodes", "-a"])).map(toVnode),
  vnodesOf(queue, vnodes) {
    const needed = queue.attributes.get("resources_default.neednodes")?.split(":") ?? [];
    const properties = needed.filter((word) => !/^\d+$|=/.test(word));
    return vnodes.filter(({ labels }) => properties.every((property) => labels.includes(property)));
  },
  jobs,
  // Completed jobs stay in the list for as long as the server's keep_completed says.
  recentJobs: jobs,
  keys: { start: "start_time", end: ["comp_time", "mtime"], exit: "exit_status" },
  outcomes: {
    [-8]: "failed", // the user's command could not be run
    [-9]: "failed", // nor its output be opened
    [-10]: "out-of-memory",
    [-11]: "timed-out",
    [-12]: "timed-out",
  },
  drainCommand: (vnodes, reason) => ["pbsnodes", "-o", "-N", reason, ...vnodes],
  // Not -r, which also marks the node as down.
  resumeCommand: (vnodes) => ["pbsnodes", "-c", "-N", "", ...vnodes],
};

async function jobs(client: PbsClient): Promise<PbsRecord[]> {
  return readTaggedJobs(await client.listing(["qstat", "-f", "-t", "-x"]));
}

function toVnode(record: PbsRecord): Vnode {
  const { name, attributes } = record;
  const states = required("nodes", record, "state", /^.+$/).toLowerCase().split(",");
  const isAwake = (attributes.get("power_state") ?? "Running") === "Running";
  // "0/17.head, 1/17.head" before release 5, and "0-1,4/17.head,2/18.head" since.
  const slots = attributes.get("jobs")?.replace(/\/[^,]*/g, "") ?? "";
  return {
    name,
    host: name,
    address: name,
    states: isAwake ? states : [...states, "sleep"],
    note: attributes.get("note") || null,
    cpus: integer("nodes", record, "np") ?? 1,
    allocatedCpus: countSlots(slots),
    hasJobs: slots !== "",
    labels: attributes.get("properties")?.split(",") ?? [],
    machine: machineOf(record),
  };
}

function machineOf({ attributes }: PbsRecord): BatchMachine {
  const status = (key: string): string | undefined =>
    new RegExp(`(?:^|,)${key}=([^,]+)`).exec(attributes.get("status") ?? "")?.[1];
  // The system, the host, the kernel's release and version, and the machine.
  const [, osName, kernel, architecture] = /^(\S+) \S+ (\S+) .* (\S+)$/.exec(status("uname") ?? "") ?? [];
  return {
    sockets: numberOf(attributes.get("total_sockets")),
    cores: numberOf(attributes.get("total_cores")),
    memoryBytes: sizeOf(status("physmem")),
    gpus: numberOf(attributes.get("gpus")),
    features: attributes.get("properties")?.split(","),
    architecture,
    osName,
    kernel,
    load: numberOf(status("loadave")),
  };
}
