// Results of the job probes, for the tests of what the ads and the broker make of them.

import type { FlavourResult, JobProbeName, ProbeResult } from "../../src/contracts/probes.ts";
import { worstStatus } from "../../src/contracts/probes.ts";

export const PASSED = { status: "OK", latencyUs: 2.5, bandwidthBytesPerSecond: 9e9 } as const;
export const FAILED = { status: "CRITICAL", stage: "compile", output: "/home/ops/secret.c: error" } as const;

/** Of the site alpha, at the time at which a ManualClock starts. */
export function jobProbeResult(
  probe: JobProbeName,
  outcomes: Record<string, Omit<FlavourResult, "flavour">>,
  more: Partial<ProbeResult> = {},
): ProbeResult {
  const flavours = Object.entries(outcomes).map(([flavour, outcome]) => ({ flavour, ...outcome }));
  const status = worstStatus(flavours.map((flavour) => flavour.status));
  const time = "2030-01-01T00:00:00.000Z";
  const service = { site: "alpha", host: "alpha.example.org" };
  return {
    probe,
    ...service,
    status,
    summary: status,
    findings: [],
    flavours,
    startedAt: time,
    endedAt: time,
    ...more,
  };
}
