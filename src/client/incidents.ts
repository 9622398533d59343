// Calls for incidents.

import type { IncidentDetail, IncidentQuery, IncidentRecord } from "../contracts/incidents.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

export function listIncidents(head: Connection, query: IncidentQuery = {}): Promise<IncidentRecord[]> {
  const { state = "all", limit = 50 } = query;
  return request(head, "GET", `/incidents?state=${state}&limit=${limit}`);
}

export function showIncident(head: Connection, id: number): Promise<IncidentDetail> {
  return request(head, "GET", `/incidents/${id}`);
}

export function acknowledgeIncident(head: Connection, id: number, comment?: string): Promise<IncidentDetail> {
  return request(head, "POST", `/incidents/${id}/ack`, { comment });
}

export function noteIncident(head: Connection, id: number, text: string): Promise<IncidentDetail> {
  return request(head, "POST", `/incidents/${id}/notes`, { text });
}

/** The faults that remain are then each node's own, and their repairs begin. */
export function closeIncident(head: Connection, id: number, comment?: string): Promise<IncidentDetail> {
  return request(head, "POST", `/incidents/${id}/close`, { comment });
}

export function pausePartition(head: Connection, id: number, partition: string): Promise<IncidentDetail> {
  return request(head, "POST", `/incidents/${id}/pause-partition`, { partition });
}

export function resumePartition(head: Connection, id: number, partition: string): Promise<IncidentDetail> {
  return request(head, "POST", `/incidents/${id}/resume-partition`, { partition });
}
