// MPI sweeps: what operators ask, and the results.

import * as z from "zod";
import { sweepRequest, sweepRun } from "../contracts/probe-sweep.ts";
import type { SweepRuns } from "../probes/sweep/runs.ts";
import type { App } from "./app.ts";

export function probeSweepRoutes(api: App, runs: SweepRuns): void {
  const response = { 200: sweepRun };
  const start = { summary: "Begin to test idle nodes in pairs", body: sweepRequest, response };
  api.post("/probe-sweeps", { config: { role: "operator" }, schema: start }, ({ body, caller }) =>
    runs.start(body, caller.name),
  );

  const cancel = { summary: "End the sweep that is under way", response };
  api.post("/probe-sweeps/cancel", { config: { role: "operator" }, schema: cancel }, ({ caller }) =>
    runs.cancel(caller.name),
  );

  const last = { summary: "The last sweep that ran to its end, or null", response: { 200: sweepRun.nullable() } };
  api.get("/probe-sweeps/last", { config: { role: "viewer" }, schema: last }, () => runs.lastDone());

  const params = z.object({ id: z.coerce.number().int().min(1).max(2_000_000_000) });
  const one = { summary: "A sweep, under way or ended", params, response };
  api.get("/probe-sweeps/:id", { config: { role: "viewer" }, schema: one }, (request) => runs.find(request.params.id));
}
