// What the registry lists: MPI services, and the times at which they are down.

import { sameName } from "../../base/text.ts";

export type Origin = "configuration" | "gocdb";

/** Where the env probe reads what a service publishes. `site`: wherever the head reads that site. */
export type Publication =
  | { readonly kind: "ldap"; readonly url: string; readonly caFile?: string }
  | { readonly kind: "ldif"; readonly path: string }
  | { readonly kind: "site" };

export interface Service {
  /** As the broker spells it, if it knows the site. */
  readonly site: string;
  /** Its computing element. Without one, the service is the whole site. */
  readonly host?: string;
  readonly origin: Origin;
  /** Undefined if nothing says where. */
  readonly publication?: Publication;
  /** Why the broker has no way to send it a job. Undefined if it has one. */
  readonly unreachable?: string;
  readonly vo?: string;
  /** For the job probes. Default: any of its queues. */
  readonly queue?: string;
  /** For the job probes. Default: those that it publishes. */
  readonly flavours?: readonly string[];
}

export interface Downtime {
  /** The same at each reading of its source. */
  readonly id: string;
  readonly origin: Origin;
  /** It covers the services that have both; one may be left out. */
  readonly site?: string;
  readonly host?: string;
  /** Milliseconds since 1970; the end is not part of it. */
  readonly start: number;
  readonly end: number;
  /** Announced in time. Only a scheduled outage is taken out of reliability. */
  readonly scheduled: boolean;
  /** False for GOCDB's WARNING: the service is only at risk, and is probed as ever. */
  readonly outage: boolean;
  readonly reason: string;
}

export type ServiceName = Pick<Service, "site" | "host">;

/** No two services of a registry share it. It sorts by site, and then by host. */
export function serviceKey({ site, host }: ServiceName): string {
  return `${site} ${host ?? ""}`.toLowerCase();
}

export function covers({ site, host }: Downtime, service: ServiceName): boolean {
  return (site === undefined || sameName(site, service.site)) && (host === undefined || sameName(host, service.host));
}

/** The outage, scheduled or not, that a service is in at that time. */
export function outageAt(downtimes: readonly Downtime[], service: ServiceName, time: number): Downtime | undefined {
  return downtimes.find((down) => down.outage && down.start <= time && time < down.end && covers(down, service));
}
