// Calls for MPI sweeps.

import type { SweepRequest, SweepRun } from "../contracts/probe-sweep.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

/** Returns once it has begun. */
export function startSweep(head: Connection, wanted: SweepRequest): Promise<SweepRun> {
  return request(head, "POST", "/probe-sweeps", wanted);
}

export function cancelSweep(head: Connection): Promise<SweepRun> {
  return request(head, "POST", "/probe-sweeps/cancel", {});
}

/** Of those that ran to their end. */
export function lastSweep(head: Connection): Promise<SweepRun | null> {
  return request(head, "GET", "/probe-sweeps/last");
}

export function findSweep(head: Connection, id: number): Promise<SweepRun> {
  return request(head, "GET", `/probe-sweeps/${id}`);
}
