// The schedule of the site probes, and their results.

import * as z from "zod";
import { resultQuery, runRequest, scheduledProbe, scheduleQuery } from "../contracts/probe-schedule.ts";
import { probeResult } from "../contracts/probes.ts";
import type { ProbeDesk } from "../probes/schedule/desk.ts";
import type { App } from "./app.ts";

const VIEWER = { role: "viewer" } as const;
const OPERATOR = { role: "operator" } as const;
const rows = { 200: z.array(scheduledProbe) };

export function probeRoutes(api: App, desk: ProbeDesk): void {
  const list = { summary: "Each probe's latest result and next run", querystring: scheduleQuery, response: rows };
  api.get("/probes/schedule", { config: VIEWER, schema: list }, async ({ query }) => desk.list(query.service));

  const run = { summary: "Start a service's probes now", body: runRequest, response: rows };
  api.post("/probes/schedule/run", { config: OPERATOR, schema: run }, async ({ body, caller }) =>
    desk.run(body, caller.name),
  );

  const past = { summary: "Results, newest first", querystring: resultQuery, response: { 200: z.array(probeResult) } };
  api.get("/probes/results", { config: VIEWER, schema: past }, ({ query }) => desk.history(query));

  const record = { summary: "Hand in a probe's result", body: probeResult, response: { 200: probeResult } };
  api.post("/probes/results", { config: OPERATOR, schema: record }, ({ body, caller }) =>
    desk.handIn(body, caller.name),
  );
}
