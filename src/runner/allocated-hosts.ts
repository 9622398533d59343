// The hosts that the batch system has given to this job.

import { hostname } from "node:os";
import { readFileIfPresent } from "../base/files.ts";
import { compressHostlist, NODE_NAME, withoutDomain } from "../base/hostlist.ts";

/** A hostlist. It is only for the record, so this host alone stands in for what cannot be read. */
export function allocatedHosts(): string {
  const { SLURM_JOB_NODELIST, PBS_NODEFILE } = process.env;
  return SLURM_JOB_NODELIST || (PBS_NODEFILE && hostsIn(PBS_NODEFILE)) || withoutDomain(hostname());
}

function hostsIn(nodeFile: string): string {
  try {
    const names = (readFileIfPresent(nodeFile) ?? "").split(/\s+/).filter((name) => NODE_NAME.test(name));
    return compressHostlist(new Set(names.map(withoutDomain)));
  } catch {
    return "";
  }
}
