// Calls for the state of repairs, and for the pause.

import type { RepairStatus } from "../contracts/repair.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

export function repairStatus(head: Connection): Promise<RepairStatus> {
  return request(head, "GET", "/repairs");
}

export function pauseRepairs(head: Connection, reason?: string): Promise<RepairStatus> {
  return request(head, "POST", "/repairs/pause", { reason });
}

export function resumeRepairs(head: Connection): Promise<RepairStatus> {
  return request(head, "POST", "/repairs/resume", {});
}
