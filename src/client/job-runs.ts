// The history of jobs, from a head.

import type { JobQuery, JobRun } from "../contracts/jobs.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

export function jobRuns(head: Connection, query: JobQuery): Promise<JobRun[]> {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
  return request(head, "GET", `/jobs?${search}`);
}
