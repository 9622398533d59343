// Calls for the heat watch, for switching nodes on and off, and for planned outages.

import type {
  CallOffRequest,
  MaintenanceRecord,
  MaintenanceRequest,
  PowerAnswer,
  PowerOffRequest,
  PowerOnRequest,
  PowerStatus,
} from "../contracts/power.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

/** Without a hostlist: the nodes that are off or being switched, and no BMC is asked. */
export function powerStatus(head: Connection, nodes?: string): Promise<PowerStatus> {
  return request(head, "GET", nodes === undefined ? "/power" : `/power?nodes=${encodeURIComponent(nodes)}`);
}

export function powerOn(head: Connection, wanted: PowerOnRequest): Promise<PowerAnswer> {
  return request(head, "POST", "/power/on", wanted);
}

export function powerOff(head: Connection, wanted: PowerOffRequest): Promise<PowerAnswer> {
  return request(head, "POST", "/power/off", wanted);
}

/** Ends a heat emergency. Nodes that are off by then stay off. */
export function callOffHeat(head: Connection, wanted: CallOffRequest): Promise<PowerStatus> {
  return request(head, "POST", "/power/call-off", wanted);
}

/** By start. Those that are over are listed for 30 days. */
export function listMaintenance(head: Connection): Promise<MaintenanceRecord[]> {
  return request(head, "GET", "/maintenance");
}

export function addMaintenance(head: Connection, wanted: MaintenanceRequest): Promise<MaintenanceRecord> {
  return request(head, "POST", "/maintenance", wanted);
}

/** For one that is `planned`. */
export function cancelMaintenance(head: Connection, id: string): Promise<MaintenanceRecord> {
  return request(head, "POST", `/maintenance/${encodeURIComponent(id)}/cancel`, {});
}

/** For one that is `running` or `overdue`. Its nodes are switched on, verified and resumed. */
export function endMaintenance(head: Connection, id: string): Promise<MaintenanceRecord> {
  return request(head, "POST", `/maintenance/${encodeURIComponent(id)}/end`, {});
}
