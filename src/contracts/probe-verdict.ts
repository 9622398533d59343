// What a site's ads carry of a probe's result. It is public, so it has none of the result's messages or output.

import * as z from "zod";
import { MPI_FLAVOURS } from "./job-spec.ts";
import { MPI_TITLES } from "./mpi-tags.ts";
import { PROBE_STATUSES, PROBES } from "./probes.ts";

export const MAX_VERDICTS = PROBES.length * MPI_FLAVOURS.length;
export const LONGEST_STAGE = 40;

const figure = z.number().min(0).nullable();

export const probeVerdict = z.object({
  probe: z.enum(PROBES),
  flavour: z.enum(MPI_FLAVOURS).nullable().describe("null: of the probe as a whole"),
  status: z.enum(PROBE_STATUSES),
  stage: z.string().max(LONGEST_STAGE).nullable().describe("Where it failed"),
  time: z.iso.datetime().describe("When the probe ended, in ISO 8601 UTC"),
  latencyUs: figure,
  bandwidthBytesPerSecond: figure,
});
export type ProbeVerdict = z.infer<typeof probeVerdict>;

/** Those that keep MPI jobs away. */
export function isJobFailure({ probe, status }: ProbeVerdict): boolean {
  return probe !== "env" && status === "CRITICAL";
}

export function describeFailure(
  failure: Pick<ProbeVerdict, "probe" | "flavour" | "stage"> & { time?: string },
): string {
  const { probe, flavour, stage, time } = failure;
  const details = [stage && `stage ${stage}`, time?.replace(/\.\d+Z$/, "Z")].filter(Boolean).join(", ");
  const subject = flavour === null ? "" : ` for ${MPI_TITLES[flavour]}`;
  return `the ${probe} probe is CRITICAL${subject}${details && ` (${details})`}`;
}
