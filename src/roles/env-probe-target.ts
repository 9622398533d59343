// Which service `drover probe env` is asked about, and where that is published: by the flags, then by the
// configuration, then by the grid's custom.

import { systemClock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { didYouMean, sameName } from "../base/text.ts";
import type { SiteEntry } from "../contracts/site-list.ts";
import type { SiteModel } from "../contracts/site-model.ts";
import { adsOfModel } from "../info/glue/ads.ts";
import { siteSources } from "../jobs/sites/site-sources.ts";
import { hostIn } from "../probes/env/address.ts";
import type { EnvRequest } from "../probes/env/probe.ts";
import type { GlueVersion } from "../probes/env/queues.ts";
import { bdiiOn, type EnvSource, ldapUrlOf, ownLdap } from "../probes/env/source.ts";
import { hostOf, servicesOf } from "../probes/registry/listing.ts";
import type { Service } from "../probes/registry/service.ts";
import type { Config } from "./config.ts";
import { findHeadDetails } from "./head-details.ts";
import { siteIdentity } from "./site-identity.ts";

export interface EnvTarget {
  readonly host?: string;
  readonly site?: string;
  readonly ldap?: string;
  readonly ldif?: string;
  readonly caFile?: string;
  readonly vo?: string;
  readonly glue?: GlueVersion;
}

export interface Surroundings {
  readonly home: string;
  readonly config: Config;
  /** Called only if this site is meant, and has no LDAP server. */
  ownModel(): Promise<SiteModel>;
}

interface ConfiguredSite {
  readonly name: string;
  readonly hosts: readonly string[];
  /** This site has none. */
  readonly entry?: SiteEntry;
}

export function envRequestFor(target: EnvTarget, surroundings: Surroundings): EnvRequest {
  const { config, home } = surroundings;
  const own = siteIdentity(config, findHeadDetails(home));
  const entries = config.sites ?? [];
  const services = servicesOf({ settings: config.probes ?? {}, ownSite: own.name, sites: entries }, []);
  const sites: ConfiguredSite[] = [
    ...entries.map((entry) => ({ name: entry.name, hosts: [hostOf(entry) ?? entry.name, entry.name], entry })),
    { name: own.name, hosts: [config.info?.host ?? own.host ?? own.name] },
  ];

  const host = target.host === undefined ? undefined : hostIn(target.host);
  const service = registered(services, target.site, host);
  const name = target.site ?? service?.site;
  const site = sites.find((known) =>
    name === undefined ? known.hosts.some((other) => sameName(other, host)) : sameName(known.name, name),
  );
  const address = target.host ?? service?.host;
  const source =
    givenSource(target) ??
    (service?.publication?.kind === "site" ? undefined : service?.publication) ??
    (site ? sourceOfSite(site, service, target, surroundings) : gridSource(address, config));
  if (!source) {
    const names = [...sites.map((known) => known.name), ...services.map((known) => known.site)];
    const hint = didYouMean(name ?? "", names) || "; give --ldap or --ldif, or list it under sites:";
    throw new InputError(`no site is called ${name}${hint}`);
  }
  return {
    source: source.kind === "ldap" ? { ...source, caFile: target.caFile ?? source.caFile } : source,
    host: address,
    site: site?.name ?? name,
    mustNameSite: !site && !service,
    vo: target.vo ?? service?.vo,
    glue: target.glue,
  };
}

/** The site's name alone stands for its service if it has just one. */
function registered(services: readonly Service[], site?: string, host?: string): Service | undefined {
  const ofSite = services.filter((service) => site === undefined || sameName(service.site, site));
  if (host === undefined && ofSite.length === 1) return ofSite[0];
  return ofSite.find((service) => sameName(service.host, host));
}

function givenSource({ ldap, ldif }: Pick<EnvTarget, "ldap" | "ldif">, caFile?: string): EnvSource | undefined {
  if (ldap !== undefined) return { kind: "ldap", url: ldapUrlOf(ldap), caFile };
  return ldif === undefined ? undefined : { kind: "ldif", path: ldif };
}

function gridSource(address: string | undefined, { probes }: Config): EnvSource | undefined {
  return givenSource({ ldap: probes?.gocdb?.ldap }) ?? (address === undefined ? undefined : bdiiOn(hostIn(address)));
}

function sourceOfSite(
  site: ConfiguredSite,
  service: Service | undefined,
  { glue }: EnvTarget,
  { home, config, ownModel }: Surroundings,
): EnvSource {
  const { entry } = site;
  const hosts = [...site.hosts, ...(service?.host === undefined ? [] : [service.host])];
  const ofSite = { kind: "ads", address: `site ${site.name}`, hosts } as const;
  if (!entry) {
    if (config.ldap) return ownLdap(config.ldap, glue);
    return { ...ofSite, read: async () => ({ ads: adsOfModel(await ownModel()) }) };
  }
  return (
    givenSource(entry, entry.ca_file) ?? {
      ...ofSite,
      async read(limit) {
        const [source] = siteSources([entry], home, systemClock, limit.signal);
        return (await source?.read(limit)) ?? { ads: [] };
      },
    }
  );
}
