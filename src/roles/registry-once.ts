// `drover probe registry` without a head: reads the configuration, and GOCDB once.

import { systemClock as clock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { faultsOf } from "../base/schema-faults.ts";
import type { RegistryView } from "../contracts/probe-registry.ts";
import { nameOfGocdb, readGocdb } from "../probes/registry/gocdb.ts";
import { servicesOf, typedDowntimes } from "../probes/registry/listing.ts";
import { type GocdbSettings, gocdbSchema, type RegistrySettings } from "../probes/registry/settings.ts";
import { viewOf } from "../probes/registry/view.ts";
import { loadConfig } from "./config.ts";
import { findHeadDetails } from "./head-details.ts";
import { siteIdentity } from "./site-identity.ts";

/** In place of the configured one. */
export interface GivenGocdb {
  /** One address, or files. */
  readonly sources: readonly string[];
  readonly serviceTypes?: readonly string[];
}

export async function readRegistryOnce(
  home: string,
  configFile: string | undefined,
  given: GivenGocdb | undefined,
): Promise<RegistryView> {
  const config = loadConfig(home, configFile);
  const configured: RegistrySettings = config.probes ?? {};
  const gocdb = given ? settingsFor(given, configured.gocdb) : configured.gocdb;
  const listing = gocdb && { ...(await readGocdb(gocdb, clock)), source: nameOfGocdb(gocdb), readAt: clock.now() };
  const settings = { ...configured, gocdb };
  const ownSite = siteIdentity(config, findHeadDetails(home)).name;
  const place = { settings, ownSite, ownHost: config.info?.host, sites: config.sites ?? [] };
  const downtimes = [...typedDowntimes(settings), ...(listing?.downtimes ?? [])];
  downtimes.sort((one, other) => one.start - other.start);
  return viewOf({ services: servicesOf(place, listing?.services ?? []), downtimes, gocdb: listing }, clock.now());
}

function settingsFor({ sources, serviceTypes }: GivenGocdb, configured: GocdbSettings | undefined): GocdbSettings {
  const url = sources.find((source) => /^https?:/i.test(source));
  if (url !== undefined && sources.length > 1) throw new InputError("--gocdb: expected one address, or files");
  const typed = { ...(url === undefined ? { file: sources } : { url }), service_type: serviceTypes };
  const [fault] = faultsOf(gocdbSchema(), typed);
  if (fault) throw new InputError(`--gocdb: ${fault.cause}`);
  const usual = gocdbSchema().parse(typed);
  const service_type = serviceTypes ?? configured?.service_type ?? usual.service_type;
  return { ...usual, ...configured, url: usual.url, file: usual.file, service_type };
}
