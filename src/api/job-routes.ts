// The history of jobs.

import * as z from "zod";
import type { JobHistory } from "../archive/job-history.ts";
import { jobQuery, jobRun } from "../contracts/jobs.ts";
import type { App } from "./app.ts";

export function jobRoutes(api: App, history: JobHistory): void {
  const schema = {
    summary: "Runs of batch jobs, newest first, running ones included",
    querystring: jobQuery,
    response: { 200: z.array(jobRun) },
  };
  api.get("/jobs", { config: { role: "viewer" }, schema }, (request) => history.find(request.query));
}
