// What one run of a job probe is asked to do.

import * as z from "zod";
import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { type JobProbeName, PROBE_LIMITS } from "../../contracts/probes.ts";

const HOUR_MS = 3_600_000;
const FLAVOUR_NAME = /^[a-z][a-z0-9_]{0,31}$/;

/** `geometry` is in the words of EGI's specification. */
export const JOB_PROBES = {
  simple: {
    geometry: 'JobType="Normal"; CpuNumber=2; NodeNumber=2;',
    hosts: 2,
    ranksAHost: 1,
    intervalMs: 6 * HOUR_MS,
    timeoutMs: 6 * HOUR_MS,
  },
  complex: {
    geometry: 'JobType="Normal"; CpuNumber=4; NodeNumber=2; SMPGranularity=2; WholeNodes=True;',
    hosts: 2,
    ranksAHost: 2,
    intervalMs: 24 * HOUR_MS,
    timeoutMs: 24 * HOUR_MS,
  },
} as const satisfies Record<JobProbeName, unknown>;

export const jobProbeRequest = z.object({
  probe: z.enum(["simple", "complex"]),
  /** The broker's name for it. One of `site` and `host` is needed. */
  site: z.string().optional(),
  host: z.string().optional(),
  queue: z.string().optional(),
  vo: z.string().optional(),
  /** Default, also if empty: those that the site's ad names, or else whichever its nodes have. */
  flavours: z.array(z.string()).readonly().optional(),
  /** Why the directory that was named has told nothing of the service. The result is then not OK. */
  unlisted: z.string().optional(),
  /** The site's own mpi-start in place of Drover's launcher: its path, or true to look for it. */
  mpiStart: z.union([z.boolean(), z.string()]).optional(),
  /** More JDL, such as `Account = "ops";`. */
  attributes: z.string().optional(),
  /** Default: `probe-simple` or `probe-complex`. */
  jobName: z.string().optional(),
  /** From the start until the job is cancelled. Default: the probe's own. */
  timeoutMs: z.number().positive().optional(),
  /** For each flavour, once the job runs. Default: 10 minutes. */
  runLimitMs: z.number().positive().optional(),
});
export type JobProbeRequest = z.infer<typeof jobProbeRequest>;

/** A request as the broker's sites have settled it. */
export const target = z.object({
  site: z.string(),
  host: z.string(),
  /** Where the site has other hosts' queues too. */
  queueIds: z.array(z.string()).optional(),
  flavours: z.array(z.string()),
  /** If not, they are tried, and one that the site lacks is no fault. */
  areFlavoursKnown: z.boolean(),
  /** Of those flavours that only some of its nodes have. */
  tags: z.array(z.string()).optional(),
  /** Flavours that are left out, since only other nodes than the job's have them. */
  elsewhere: z.array(z.string()).optional(),
});
export type Target = z.infer<typeof target>;

export function timeoutOf({ probe, timeoutMs }: JobProbeRequest): number {
  return timeoutMs ?? JOB_PROBES[probe].timeoutMs;
}

export function runLimitOf({ runLimitMs = 600_000 }: JobProbeRequest): number {
  return runLimitMs;
}

/** `Open MPI`, `OPENMPI` and the tag `OPENMPI-4.1.4-gcc` are all `openmpi`. Each is given once. */
export function flavourNames(typed: readonly string[]): string[] {
  const names = typed.map((text) => {
    const name = text.toLowerCase().replace(/-\d.*/, "").replace(/[\s-]/g, "");
    if (!FLAVOUR_NAME.test(name))
      throw new InputError(`"${oneLine(text, 40)}" is not a flavour, such as openmpi or mpich`);
    return name;
  });
  const distinct = [...new Set(names)];
  if (distinct.length > PROBE_LIMITS.flavours) throw new InputError(`at most ${PROBE_LIMITS.flavours} flavours`);
  return distinct;
}
