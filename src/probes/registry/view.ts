// The registry as people see it.

import type { DowntimeView, RegistryView } from "../../contracts/probe-registry.ts";
import { covers, type Downtime, outageAt, type Publication, type Service } from "./service.ts";

export interface GocdbStanding {
  readonly source: string;
  /** Of the copy in use. */
  readonly readAt?: number;
  /** Why the last reading failed. */
  readonly error?: string;
  readonly warnings: readonly string[];
}

export interface RegistryContent {
  readonly services: readonly Service[];
  readonly downtimes: readonly Downtime[];
  readonly gocdb: GocdbStanding | undefined;
}

export function viewOf({ services, downtimes, gocdb }: RegistryContent, now: number): RegistryView {
  const open = downtimes.filter(({ end }) => end > now);
  const applying = new Set(open.filter((downtime) => services.some((service) => covers(downtime, service))));
  const strays = open.filter((downtime) => downtime.origin === "configuration" && !applying.has(downtime));
  return {
    services: services.map((service) => {
      const outage = outageAt(open, service, now);
      return {
        site: service.site,
        host: service.host ?? null,
        origin: service.origin,
        publishedIn: service.publication ? placeOf(service.publication) : null,
        unreachable: service.unreachable ?? null,
        outage: outage ? downtimeView(outage) : null,
      };
    }),
    downtimes: [...applying].map(downtimeView),
    gocdb: gocdb
      ? {
          source: gocdb.source,
          readAt: gocdb.readAt === undefined ? null : iso(gocdb.readAt),
          error: gocdb.error ?? null,
        }
      : null,
    warnings: [
      ...(gocdb?.warnings ?? []),
      ...strays.map(({ site, host, start }) => `the downtime of ${host ?? site} from ${iso(start)} covers no service`),
    ],
  };
}

function placeOf(publication: Publication): string {
  if (publication.kind === "site") return "site";
  return publication.kind === "ldap" ? publication.url : publication.path;
}

function downtimeView({ origin, site, host, start, end, scheduled, outage, reason }: Downtime): DowntimeView {
  return {
    origin,
    site: site ?? null,
    host: host ?? null,
    start: iso(start),
    end: iso(end),
    scheduled,
    outage,
    reason,
  };
}

function iso(time: number): string {
  return new Date(time).toISOString();
}
