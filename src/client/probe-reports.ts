// Calls for the registry of MPI services, and for their availability.

import type { AvailabilityQuery, AvailabilityReport } from "../contracts/availability.ts";
import type { RegistryView } from "../contracts/probe-registry.ts";
import type { Connection } from "./connection.ts";
import { request, withQuery } from "./http.ts";

export function probeRegistry(head: Connection): Promise<RegistryView> {
  return request(head, "GET", "/probes/registry");
}

export function refreshRegistry(head: Connection): Promise<RegistryView> {
  return request(head, "POST", "/probes/registry/refresh");
}

export function probeAvailability(head: Connection, query: AvailabilityQuery): Promise<AvailabilityReport> {
  return request(head, "GET", withQuery("/probes/availability", query));
}
