// OpenPBS and PBS Professional.

import { messageOf } from "../../base/errors.ts";
import { integer, type PbsClient, type PbsRecord, required, unreadable } from "./client.ts";
import type { Flavour, Vnode } from "./flavour.ts";
import { DELIMITER, readDelimitedJobs, readDelimitedNodes } from "./formats.ts";
import { JOB_ID } from "./jobs.ts";
import { numberOf, sizeOf } from "./values.ts";

const DELIMITED = ["-F", "dsv", "-D", DELIMITER];
const NO_HISTORY = /not configured to maintain job history/;
const JOBS_PER_COMMAND = 2000;

export const OPENPBS: Flavour = {
  id: "openpbs",
  title: "OpenPBS",
  vnodes: async (client) => readDelimitedNodes(await client.listing(["pbsnodes", "-av", ...DELIMITED])).map(toVnode),
  vnodesOf(queue, vnodes) {
    const own = vnodes.filter(({ labels }) => labels.includes(queue.name));
    return own.length > 0 ? own : vnodes.filter(({ labels }) => labels.length === 0);
  },
  jobs: async (client) => readDelimitedJobs(await client.listing(["qstat", "-f", "-t", ...DELIMITED])),
  recentJobs,
  // Releases before 22.05 have no obittime.
  keys: { start: "stime", end: ["obittime", "mtime"], exit: "Exit_status" },
  outcomes: {
    [-10]: "failed", // an invalid user or group
    [-11]: "requeued",
    [-12]: "requeued", // checkpointed
    [-13]: "failed", // a bad password
    [-15]: "requeued",
    [-17]: "failed", // rejected by a hook
    [-18]: "requeued",
    [-19]: "cancelled", // by a hook
    [-23]: "failed", // no Kerberos credentials
    [-24]: "failed", // used too many CPUs
    [-25]: "failed",
    [-26]: "out-of-memory",
    [-27]: "out-of-memory",
    [-28]: "timed-out",
    [-29]: "timed-out",
  },
  // Not pbsnodes, which cuts a comment at 79 characters.
  drainCommand: (vnodes, reason) => ["qmgr", "-c", `set node ${vnodes.join()} state += offline, comment = "${reason}"`],
  resumeCommand: (vnodes) => ["qmgr", "-c", `set node ${vnodes.join()} state -= offline, comment = ""`],
};

function toVnode(record: PbsRecord): Vnode {
  const { name, attributes } = record;
  const mom = attributes.get("Mom")?.split(",")[0];
  const host = attributes.get("resources_available.host") ?? mom ?? name;
  const queue = attributes.get("queue");
  // "@vnode" lends another vnode's CPUs, which are counted there.
  const cpus = (key: string): number =>
    attributes.get(key)?.startsWith("@") ? 0 : (integer("nodes", record, key) ?? 0);
  return {
    name,
    host,
    address: mom ?? host,
    states: required("nodes", record, "state", /^.+$/).toLowerCase().split(","),
    note: attributes.get("comment") || null,
    cpus: cpus("resources_available.ncpus"),
    allocatedCpus: cpus("resources_assigned.ncpus"),
    hasJobs: Boolean(attributes.get("jobs") || attributes.get("maintenance_jobs")),
    labels: queue ? [queue] : [],
    machine: {
      memoryBytes: sizeOf(attributes.get("resources_available.mem")),
      gpus: numberOf(attributes.get("resources_available.ngpus")),
      // Its `arch` is the kind of operating system.
      osName: attributes.get("resources_available.arch")?.replace(/^linux.*/, "Linux"),
    },
  };
}

/** The server keeps two weeks of history by default, so it is asked first which jobs have changed. */
async function recentJobs(client: PbsClient, since: number): Promise<PbsRecord[]> {
  const stamp = new Date(Math.max(0, since)).toISOString().replace(/[-T:]|\..*/g, "");
  const changed = `-tm.ge.${stamp.slice(0, 12)}.${stamp.slice(12)}`;
  const listed = await client.listing(["qselect", "-x", "-T", "-s", "FX", changed]).catch((error: unknown) => {
    if (NO_HISTORY.test(messageOf(error))) return "";
    throw error;
  });
  const ids = listed.split("\n").filter((line) => line !== "");
  const malformed = ids.find((id) => !JOB_ID.test(id));
  if (malformed !== undefined) throw unreadable("ended jobs", "expected a job's id", malformed);
  const jobs: PbsRecord[] = [];
  for (let first = 0; first < ids.length; first += JOBS_PER_COMMAND) {
    const argv = ["qstat", "-x", "-f", "-E", ...DELIMITED, ...ids.slice(first, first + JOBS_PER_COMMAND)];
    jobs.push(...readDelimitedJobs(await client.listing(argv)));
  }
  return jobs;
}
