// Calls for the schedule of the site probes.

import type { ResultQuery, RunRequest, ScheduledProbe } from "../contracts/probe-schedule.ts";
import type { ProbeResult } from "../contracts/probes.ts";
import type { Connection } from "./connection.ts";
import { request, withQuery } from "./http.ts";

export function probeSchedule(head: Connection, service?: string): Promise<ScheduledProbe[]> {
  return request(head, "GET", withQuery("/probes/schedule", { service }));
}

/** Answers at once. They are `running` in the schedule until they have their results. */
export function runProbes(head: Connection, wanted: RunRequest): Promise<ScheduledProbe[]> {
  return request(head, "POST", "/probes/schedule/run", wanted);
}

export function probeHistory(head: Connection, query: Partial<ResultQuery>): Promise<ProbeResult[]> {
  return request(head, "GET", withQuery("/probes/results", query));
}

/** Gives it as the head has stored it. The same result again changes nothing. */
export function handInResult(head: Connection, result: ProbeResult): Promise<ProbeResult> {
  return request(head, "POST", "/probes/results", result);
}
