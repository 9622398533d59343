// Joins the configuration with what GOCDB lists, and finds each service's site among the broker's.

import { didYouMean, oneLine, sameName } from "../../base/text.ts";
import type { SiteEntry } from "../../contracts/site-list.ts";
import { parseSshAddress } from "../../contracts/ssh-address.ts";
import type { GocdbService } from "./gocdb-listing.ts";
import { type Downtime, type Publication, type Service, serviceKey } from "./service.ts";
import type { GocdbSettings, RegistrySettings, ServiceEntry } from "./settings.ts";

/** What the registry reads of the configuration. */
export interface RegistryConfig {
  readonly settings: RegistrySettings;
  /** This head's own site. */
  readonly ownSite: string;
  /** `info.host`. */
  readonly ownHost?: string;
  readonly sites: readonly SiteEntry[];
}

const RESOURCE_BDII_PORT = 2170;

/** An entry of the configuration takes the place of GOCDB's for the same host, or for all of its site if it has none. */
export function servicesOf(config: RegistryConfig, listed: readonly GocdbService[]): Service[] {
  const { services: entries = [], gocdb } = config.settings;
  const typed = entries.map((entry) => locate(entry, "configuration", config));
  const typedHosts = new Set(typed.map(({ host }) => host));
  const typedKeys = new Set(typed.map(serviceKey));
  const found = listed
    .map((service) => locate({ ...service, site: siteOf(service, gocdb, config) }, "gocdb", config))
    .filter(({ site, host }) => !typedHosts.has(host) && !typedKeys.has(serviceKey({ site })));
  const byKey = new Map([...typed, ...found].map((service) => [serviceKey(service), service]));
  return [...byKey].sort(([one], [other]) => (one < other ? -1 : 1)).map(([, service]) => service);
}

export function typedDowntimes({ downtimes = [] }: RegistrySettings): Downtime[] {
  return downtimes.map(({ reason = "", ...entry }) => ({
    ...entry,
    id: ["configuration", entry.site, entry.host, entry.start, entry.end].join("/").toLowerCase(),
    origin: "configuration",
    outage: true,
    reason: oneLine(reason, 200),
  }));
}

/** By `site_names`, then by name, then by a host that the configuration gives for a site. */
function siteOf({ site, host }: GocdbService, gocdb: GocdbSettings | undefined, config: RegistryConfig): string {
  const renamed = Object.entries(gocdb?.site_names ?? {}).find(([name]) => sameName(name, site))?.[1];
  if (renamed !== undefined) return renamed;
  if (namesOf(config).some((name) => sameName(name, site))) return site;
  if (sameName(host, config.ownHost)) return config.ownSite;
  return config.sites.find((entry) => sameName(hostOf(entry), host))?.name ?? site;
}

export function hostOf({ url, ssh }: SiteEntry): string | undefined {
  return url === undefined ? parseSshAddress(ssh ?? "")?.host : new URL(url).hostname;
}

function namesOf({ ownSite, sites }: RegistryConfig): string[] {
  return [ownSite, ...sites.map(({ name }) => name)];
}

function locate({ ldap, ldif, ...entry }: ServiceEntry, origin: Service["origin"], config: RegistryConfig): Service {
  const known = config.sites.find(({ name }) => sameName(name, entry.site));
  const site = known?.name ?? (sameName(entry.site, config.ownSite) ? config.ownSite : undefined);
  const host = entry.host?.toLowerCase();
  const usual = site === undefined ? gridPublication(host, config) : (publicationOf(known ?? {}) ?? { kind: "site" });
  const publication = publicationOf({ ldap, ldif, ca_file: known?.ca_file }) ?? usual;

  let unreachable: string | undefined;
  if (site === undefined) {
    const hint = origin === "configuration" ? didYouMean(entry.site, namesOf(config)) : "";
    unreachable = `the broker has no way to reach ${entry.site}: it is not under sites:${hint}`;
  } else if (known && known.url === undefined && known.batch === undefined) {
    unreachable = `the broker has no way to reach ${site}: its entry under sites: has neither url nor batch`;
  }
  return { ...entry, site: site ?? entry.site, host, origin, publication, unreachable };
}

function publicationOf({ ldap, ldif, ca_file }: Omit<SiteEntry, "name">): Publication | undefined {
  if (ldap !== undefined) return { kind: "ldap", url: ldap, caFile: ca_file };
  return ldif === undefined ? undefined : { kind: "ldif", path: ldif };
}

/** The grid's top-level directory, else the one that a computing element serves itself. */
function gridPublication(host: string | undefined, { settings }: RegistryConfig): Publication | undefined {
  if (host === undefined) return undefined;
  return { kind: "ldap", url: settings.gocdb?.ldap ?? `ldap://${host}:${RESOURCE_BDII_PORT}` };
}
