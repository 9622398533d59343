// The results that the schedule gives by itself, where no probe could be run.

import type { ProbeResult } from "../../contracts/probes.ts";
import type { Subject } from "../latest-results.ts";

const UNREACHABLE = "not-reachable";

export function unknownResult({ site, host, probe }: Subject, code: string, message: string, now: number): ProbeResult {
  const [status, time] = ["UNKNOWN" as const, new Date(now).toISOString()];
  const findings = [{ code, status, message }];
  return { probe, site, host, status, summary: message, findings, flavours: [], startedAt: time, endedAt: time };
}

export function unreachableResult(subject: Subject, why: string, now: number): ProbeResult {
  return unknownResult(subject, UNREACHABLE, why, now);
}

/** Whether the configuration gave the broker no way to the service. */
export function isUnreachable({ findings }: ProbeResult): boolean {
  return findings.some(({ code }) => code === UNREACHABLE);
}
