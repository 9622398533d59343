// The history of jobs, from a head.

import type { JobQuery, JobRun } from "../contracts/jobs.ts";
import type { Connection } from "./connection.ts";
import { request, withQuery } from "./http.ts";

export function jobRuns(head: Connection, query: JobQuery): Promise<JobRun[]> {
  return request(head, "GET", withQuery("/jobs", query));
}
