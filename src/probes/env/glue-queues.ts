// Follows GLUE's keys from a host to its queues, their sub-clusters and their tags.

import { firstOf, indexBy, keysOf, targetsOf } from "../../info/glue/entry-index.ts";
import { readGlue1 } from "../../info/glue/read-glue1.ts";
import { readGlue2 } from "../../info/glue/read-glue2.ts";
import type { Entry } from "../../info/ldif/entry.ts";
import { hostIn, isQueueAt, isQueueId } from "./address.ts";
import { anyOf, type Lookup, lookupInEntries } from "./lookup.ts";
import { type GlueVersion, type PublishedQueue, queuesOf } from "./queues.ts";

/** The queues of a host, or one by its id; else those of a site; all, if it has none or is not given. */
export interface Selection {
  readonly host?: string;
  readonly site?: string;
}

export interface GlueReader {
  queues(lookup: Lookup, selection: Selection): Promise<PublishedQueue[]>;
  hosts(lookup: Lookup): Promise<string[]>;
}

export const GLUE_READERS: Readonly<Record<GlueVersion, GlueReader>> = {
  "1.3": { queues: glue1Queues, hosts: glue1Hosts },
  "2": { queues: glue2Queues, hosts: async (lookup) => [...(await hostsByService(lookup)).values()].flat() },
};

const NO_SITE = "";
const APPLICATION = "GLUE2ApplicationEnvironment";
const ENVIRONMENTS_OF_SHARE = [
  "GLUE2ComputingShareExecutionEnvironmentForeignKey",
  "GLUE2ShareResourceForeignKey",
] as const;
const SITE_OF_SERVICE = "GLUE2ServiceAdminDomainForeignKey";
const SERVICE_OF_ENDPOINT = "GLUE2EndpointServiceForeignKey";

/** A key that leads nowhere shows as a queue without tags. */
function ignoreWarning(): void {}

function allKeys(entries: readonly Entry[], ...names: string[]): string[] {
  return entries.flatMap((entry) => keysOf(entry, ...names));
}

async function glue1Queues(lookup: Lookup, { host: address, site }: Selection): Promise<PublishedQueue[]> {
  const elements = await (address === undefined ? elementsOfSite(lookup, site) : elementsAt(lookup, address));
  const ids = allKeys(elements, "GlueCEUniqueID");
  const named = elements.flatMap((element) => targetsOf(element, "GlueForeignKey", "GlueClusterUniqueID"));
  const backKeys = ids.map((id) => `GlueCEUniqueID=${id}`);
  const clusters = await lookup.where("GlueCluster", [
    ...anyOf("GlueClusterUniqueID", named),
    ...anyOf("GlueClusterService", ids),
    ...anyOf("GlueForeignKey", backKeys),
  ]);
  const chunkKeys = [...named, ...allKeys(clusters, "GlueClusterUniqueID")].map((id) => `GlueClusterUniqueID=${id}`);
  const subClusters = await lookup.where("GlueSubCluster", anyOf("GlueChunkKey", chunkKeys));

  const ads = readGlue1(NO_SITE, [...elements, ...clusters, ...subClusters], ignoreWarning);
  const byId = indexBy(elements, "GlueCE", (element) => keysOf(element, "GlueCEUniqueID"));
  return queuesOf(ads, "1.3", (id) => byId(id)[0]).filter((queue) => !address || isQueueAt(queue, address));
}

function elementsAt(lookup: Lookup, address: string): Promise<Entry[]> {
  const host = hostIn(address);
  return lookup.where("GlueCE", [
    { attribute: "GlueCEInfoHostName", value: host },
    { attribute: "GlueCEUniqueID", value: address },
    { attribute: "GlueCEUniqueID", value: `${host}:`, isPrefix: true },
  ]);
}

async function elementsOfSite(lookup: Lookup, site: string | undefined): Promise<Entry[]> {
  const siteKeys = site === undefined ? [] : [`GlueSiteUniqueID=${site}`];
  const clusters = await lookup.where("GlueCluster", anyOf("GlueForeignKey", siteKeys));
  const clusterKeys = allKeys(clusters, "GlueClusterUniqueID").map((id) => `GlueClusterUniqueID=${id}`);
  const served = clusters.flatMap((cluster) => targetsOf(cluster, "GlueForeignKey", "GlueCEUniqueID"));
  const elements = await lookup.where("GlueCE", [
    ...anyOf("GlueForeignKey", clusterKeys),
    ...anyOf("GlueCEUniqueID", [...served, ...allKeys(clusters, "GlueClusterService")]),
  ]);
  return elements.length > 0 ? elements : await lookup.all("GlueCE");
}

async function glue1Hosts(lookup: Lookup): Promise<string[]> {
  const names = ["GlueCEInfoHostName", "GlueCEUniqueID"];
  const elements = await lookup.all("GlueCE", names);
  return elements.flatMap((element) => keysOf(element, ...names).slice(0, 1)).map(hostIn);
}

async function glue2Queues(lookup: Lookup, { host: address, site }: Selection): Promise<PublishedQueue[]> {
  const found = await (address === undefined ? sharesOfSite(lookup, site) : sharesAt(lookup, address));
  const shares = await withEnvironments(lookup, found);
  const services = allKeys(shares, "GLUE2ShareServiceForeignKey");
  const used = allKeys(shares, ...ENVIRONMENTS_OF_SHARE);
  const environments = await lookup.where("GLUE2ExecutionEnvironment", anyOf("GLUE2ResourceID", used));
  const entries = [
    shares,
    environments,
    await lookup.where("GLUE2ComputingService", anyOf("GLUE2ServiceID", services)),
    await lookup.where("GLUE2ComputingEndpoint", anyOf(SERVICE_OF_ENDPOINT, services)),
    await lookup.where(
      "GLUE2MappingPolicy",
      anyOf("GLUE2MappingPolicyShareForeignKey", allKeys(shares, "GLUE2ShareID")),
    ),
    await lookup.where(APPLICATION, [
      ...anyOf(`${APPLICATION}ExecutionEnvironmentForeignKey`, used),
      ...anyOf(`${APPLICATION}ComputingManagerForeignKey`, allKeys(environments, "GLUE2ResourceManagerForeignKey")),
    ]),
  ].flat();
  const byId = indexBy(shares, "GLUE2ComputingShare", (share) => keysOf(share, "GLUE2ShareID"));
  const hosts = await hostsByService(lookupInEntries(entries));
  return queuesOf(readGlue2(NO_SITE, entries, ignoreWarning), "2", (id) => byId(id)[0]).map((queue) => {
    const [host = queue.host] = hosts.get(firstOf(byId(queue.id)[0], "GLUE2ShareServiceForeignKey") ?? "") ?? [];
    return { ...queue, host };
  });
}

/** A share need not name its execution environments. It then has all of its service's. */
async function withEnvironments(lookup: Lookup, shares: readonly Entry[]): Promise<Entry[]> {
  const unlinked = new Set(shares.filter((share) => keysOf(share, ...ENVIRONMENTS_OF_SHARE).length === 0));
  const linked = async (objectClass: string, key: string, targets: readonly string[]) => {
    const entries = await lookup.where(objectClass, anyOf(key, targets));
    return { entries, of: indexBy(entries, objectClass, (entry) => keysOf(entry, key)) };
  };
  const services = allKeys([...unlinked], "GLUE2ShareServiceForeignKey");
  const managers = await linked("GLUE2ComputingManager", "GLUE2ManagerServiceForeignKey", services);
  const managerIds = allKeys(managers.entries, "GLUE2ManagerID");
  const environments = await linked("GLUE2ExecutionEnvironment", "GLUE2ResourceManagerForeignKey", managerIds);
  return shares.map((share) => {
    if (!unlinked.has(share)) return share;
    const ownManagers = allKeys(managers.of(firstOf(share, "GLUE2ShareServiceForeignKey")), "GLUE2ManagerID");
    const ids = allKeys(ownManagers.flatMap(environments.of), "GLUE2ResourceID");
    return { ...share, attributes: new Map(share.attributes).set(ENVIRONMENTS_OF_SHARE[0], ids) };
  });
}

async function sharesAt(lookup: Lookup, address: string): Promise<Entry[]> {
  const host = hostIn(address);
  const candidates = isQueueId(address) ? [] : [...(await hostsByService(lookup))];
  const services = candidates.filter(([, hosts]) => hosts.includes(host)).map(([service]) => service);
  return await lookup.where("GLUE2ComputingShare", [
    { attribute: "GLUE2ShareID", value: address },
    ...anyOf("GLUE2ShareServiceForeignKey", services),
  ]);
}

async function sharesOfSite(lookup: Lookup, site: string | undefined): Promise<Entry[]> {
  // Compared here, since a server matches GLUE 2's keys only in their own letter case.
  const services = await lookup.all("GLUE2ComputingService", ["objectClass", "GLUE2ServiceID", SITE_OF_SERVICE]);
  const ofSite = indexBy(services, "GLUE2ComputingService", (service) => keysOf(service, SITE_OF_SERVICE))(site);
  const clauses = anyOf("GLUE2ShareServiceForeignKey", allKeys(ofSite, "GLUE2ServiceID"));
  const shares = await lookup.where("GLUE2ComputingShare", clauses);
  return shares.length > 0 ? shares : await lookup.all("GLUE2ComputingShare");
}

/** GLUE 2 has no attribute for the host. It is in the endpoints' URLs, and by custom in the service's id. */
async function hostsByService(lookup: Lookup): Promise<Map<string, string[]>> {
  const hosts = new Map<string, string[]>();
  for (const endpoint of await lookup.all("GLUE2ComputingEndpoint", [SERVICE_OF_ENDPOINT, "GLUE2EndpointURL"])) {
    const [service, url] = [firstOf(endpoint, SERVICE_OF_ENDPOINT), firstOf(endpoint, "GLUE2EndpointURL")];
    if (service && url) hosts.set(service, [...(hosts.get(service) ?? []), hostIn(url)]);
  }
  for (const service of allKeys(await lookup.all("GLUE2ComputingService", ["GLUE2ServiceID"]), "GLUE2ServiceID")) {
    if (hosts.has(service)) continue;
    const words = service.toLowerCase().split(/[^a-z\d.-]+/);
    hosts.set(service, [words.find((word) => word.includes(".")) ?? hostIn(service)]);
  }
  return hosts;
}
