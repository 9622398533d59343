// Reads a service's queues from any source, in the first version of GLUE that has them.

import { DroverError, messageOf } from "../../base/errors.ts";
import { GLUE1_BASE } from "../../info/glue/glue1.ts";
import { GLUE2_BASE } from "../../info/glue/glue2.ts";
import { LdapConnection, LdapRefusal, readAuthority } from "../../info/ldap/connection.ts";
import { GLUE1_ROOT, GLUE1_TOP, GLUE2_ROOT, GLUE2_TOP } from "../../info/ldap/layout.ts";
import { childDn } from "../../info/ldif/entry.ts";
import { parseLdif } from "../../info/ldif/read.ts";
import { hostIn, isQueueAt, isQueueId } from "./address.ts";
import { GLUE_READERS } from "./glue-queues.ts";
import { loadLdif } from "./ldif-input.ts";
import { type Lookup, lookupInEntries, lookupInServer } from "./lookup.ts";
import { type GlueVersion, type PublishedQueue, queuesOf } from "./queues.ts";
import { type AdSource, addressOf, type EnvSource, type LdapSource, type ReadLimit } from "./source.ts";

export interface Wanted {
  /** A host, or one queue's id. Without it, every queue of the site counts. */
  readonly host?: string;
  /** What the result calls the site. Default: what the site calls itself. */
  readonly site?: string;
  /** Else a source that describes one site alone may have another name for it. */
  readonly mustNameSite?: boolean;
  readonly glue?: GlueVersion;
}

export type Reading =
  | { readonly kind: "found"; readonly glue: GlueVersion; readonly queues: readonly PublishedQueue[] }
  /** `others` are the hosts, or the sites, that it does have; undefined where the server will not list them. */
  | { readonly kind: "absent"; readonly others: readonly string[] | undefined };

interface Place {
  readonly glue: GlueVersion;
  readonly lookup: Lookup;
}

const BASES = {
  "1.3": { site: "Mds-Vo-name", parents: [GLUE1_ROOT, GLUE1_TOP], own: GLUE1_BASE },
  "2": { site: "GLUE2DomainID", parents: [GLUE2_ROOT, GLUE2_TOP], own: GLUE2_BASE },
} as const;

/** Its errors start with the source's address. */
export async function readQueues(source: EnvSource, wanted: Wanted, limit: ReadLimit): Promise<Reading> {
  const address = addressOf(source);
  try {
    if (source.kind === "ads") return await readAds(source, wanted, limit);
    if (source.kind === "ldap") return await readServer(source, wanted, limit);
    const lookup = lookupInEntries(parseLdif(await loadLdif(source.path, limit.signal), address));
    const places = versionsFor(wanted).map((glue) => ({ glue, lookup }));
    return await firstFound(places, wanted);
  } catch (cause) {
    const message = messageOf(cause);
    throw new DroverError(message.startsWith(address) ? message : `${address}: ${message}`, { cause });
  }
}

function versionsFor({ glue }: Wanted): GlueVersion[] {
  return glue ? [glue] : ["1.3", "2"];
}

async function readAds(source: AdSource, { host, glue = "1.3" }: Wanted, limit: ReadLimit): Promise<Reading> {
  const { ads } = await source.read(limit);
  const all = queuesOf(ads, glue);
  const isWhole = host === undefined || (!isQueueId(host) && source.hosts?.map(hostIn).includes(hostIn(host)));
  const queues = all.filter((queue) => isWhole || isQueueAt(queue, host));
  if (queues.length > 0) return { kind: "found", glue, queues };
  return { kind: "absent", others: all.map((queue) => queue.host) };
}

async function readServer(source: LdapSource, wanted: Wanted, { timeoutMs, signal }: ReadLimit): Promise<Reading> {
  const { protocol, host, pathname } = new URL(source.url);
  const connection = new LdapConnection({ url: `${protocol}//${host}`, ca: readAuthority(source.caFile), timeoutMs });
  signal.addEventListener("abort", () => connection.close());
  try {
    const given = decodeURIComponent(pathname.slice(1));
    const places = versionsFor(wanted).flatMap((glue) =>
      (given ? [given] : usualBases(glue, wanted)).map((base) => ({ glue, lookup: lookupInServer(connection, base) })),
    );
    return await firstFound(places, wanted);
  } finally {
    connection.close();
  }
}

/** Those with the site's name come first, since the server may have a whole grid. */
function usualBases(glue: GlueVersion, { site }: Wanted): string[] {
  const { site: attribute, parents, own } = BASES[glue];
  const named = site === undefined ? [] : parents.map((parent) => childDn(attribute, site, parent));
  return [...named, ...parents, own];
}

async function firstFound(places: readonly Place[], wanted: Wanted): Promise<Reading> {
  const sites = new Set<string>();
  for (const { glue, lookup } of places) {
    const all = await GLUE_READERS[glue].queues(lookup, wanted);
    const queues = wanted.host === undefined ? ofSite(all, wanted) : all;
    if (queues.length > 0) return { kind: "found", glue, queues };
    for (const { site, host } of all) sites.add(site ?? host);
  }
  return { kind: "absent", others: wanted.host === undefined ? [...sites] : await hostsIn(places) };
}

function ofSite(queues: readonly PublishedQueue[], { site, mustNameSite }: Wanted): readonly PublishedQueue[] {
  const named = queues.filter((queue) => queue.site?.toLowerCase() === site?.toLowerCase());
  if (site !== undefined && (named.length > 0 || mustNameSite)) return named;
  const sites = new Set(queues.flatMap((queue) => queue.site?.toLowerCase() ?? []));
  return site === undefined || sites.size <= 1 ? queues : [];
}

async function hostsIn(places: readonly Place[]): Promise<string[] | undefined> {
  try {
    for (const { glue, lookup } of places) {
      const hosts = await GLUE_READERS[glue].hosts(lookup);
      if (hosts.length > 0) return hosts;
    }
    return [];
  } catch (error) {
    if (error instanceof LdapRefusal) return undefined;
    throw error;
  }
}
