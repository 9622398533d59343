// A site as entries of GLUE 1.3. Limits of time are in minutes, waiting times in seconds, memory in MiB.

import { VERSION } from "../../base/package.ts";
import type { Queue, SiteModel, SubCluster } from "../../contracts/site-model.ts";
import type { Entry } from "../ldif/entry.ts";
import { verdictTexts } from "../verdicts/published.ts";
import { glue1Entry, keyed, mebibytes, whole } from "./entries.ts";
import { linkExtras, subClusterExtras } from "./extras.ts";
import { Identifiers, plainNames } from "./identifiers.ts";
import { limitInMinutes, NO_LIMIT, UNKNOWN_JOBS, UNKNOWN_SECONDS } from "./placeholders.ts";

export const GLUE1_BASE = "Mds-Vo-name=resource,o=grid";

const SCHEMA_VERSION = { GlueSchemaVersionMajor: 1, GlueSchemaVersionMinor: 3 };
const LINKED = ["GlueKey", "GlueSchemaVersion"];
const STATUSES = { production: "Production", queueing: "Queueing", draining: "Draining", closed: "Closed" } as const;
const HOST_CLASSES = [
  "GlueHostApplicationSoftware",
  "GlueHostArchitecture",
  "GlueHostBenchmark",
  "GlueHostMainMemory",
  "GlueHostNetworkAdapter",
  "GlueHostOperatingSystem",
  "GlueHostProcessor",
  "GlueHostProcessorLoad",
];

/** A queue can use every sub-cluster of its cluster, so queues share a cluster only if they have the same ones. */
interface Cluster {
  readonly id: string;
  readonly queues: Queue[];
  readonly subClusters: readonly SubCluster[];
}

/** Parents come first. `base` itself is not among them. */
export function glue1Entries(model: SiteModel, base = GLUE1_BASE): Entry[] {
  const ids = new Identifiers(model);
  const entries = [siteEntry(model, ids, base), ...serviceEntries(model, ids, base)];
  const published = new Set<SubCluster>();
  for (const cluster of clustersOf(model, ids)) {
    const parent = clusterEntry(cluster, ids, base);
    entries.push(parent);
    for (const subCluster of cluster.subClusters) {
      const repeated = published.has(subCluster);
      published.add(subCluster);
      const id = repeated ? `${ids.subCluster(subCluster)}@${cluster.id}` : ids.subCluster(subCluster);
      entries.push(subClusterEntry(subCluster, { id, cluster: cluster.id, repeated }, parent.dn));
    }
    for (const queue of cluster.queues) {
      const element = queueEntry(model, ids, { queue, cluster: cluster.id }, base);
      entries.push(element, ...voViews(queue, ids, element.dn));
    }
  }
  return entries;
}

function clustersOf({ queues, subClusters }: SiteModel, ids: Identifiers): Cluster[] {
  const clusters = new Map<string, Cluster>();
  for (const queue of queues) {
    const used = subClusters.filter(({ name }) => queue.parts.some((part) => part.subCluster === name));
    const key = JSON.stringify(used.map(({ name }) => name));
    const cluster = clusters.get(key) ?? { id: ids.cluster(queue), queues: [], subClusters: used };
    cluster.queues.push(queue);
    clusters.set(key, cluster);
  }
  const queued = new Set([...clusters.values()].flatMap((cluster) => cluster.subClusters));
  const rest = subClusters.filter((subCluster) => !queued.has(subCluster));
  const unqueued = rest.length === 0 ? [] : [{ id: ids.cluster(undefined), queues: [], subClusters: rest }];
  return [...clusters.values(), ...unqueued];
}

function siteEntry({ name, description, web, email, location }: SiteModel, ids: Identifiers, base: string): Entry {
  const contact = email && `mailto:${email}`;
  return glue1Entry(base, "GlueSiteUniqueID", ["GlueTop", "GlueSite", ...LINKED], {
    GlueSiteUniqueID: ids.site,
    GlueSiteName: name,
    GlueSiteDescription: description,
    GlueSiteWeb: web,
    GlueSiteEmailContact: contact,
    GlueSiteSysAdminContact: contact,
    GlueSiteLocation: location.place,
    GlueSiteLatitude: location.latitude,
    GlueSiteLongitude: location.longitude,
    ...SCHEMA_VERSION,
  });
}

/** The head, and below it what has no place in the schema. */
function serviceEntries(model: SiteModel, ids: Identifiers, base: string): Entry[] {
  const service = glue1Entry(base, "GlueServiceUniqueID", ["GlueTop", "GlueService", ...LINKED], {
    GlueServiceUniqueID: ids.service,
    GlueServiceName: model.name,
    GlueServiceType: "org.drover.head",
    GlueServiceVersion: VERSION,
    GlueServiceEndpoint: ids.url,
    GlueServiceStatus: model.stale === null ? "OK" : "Warning",
    GlueServiceStatusInfo: model.stale === null ? "current" : `stale: ${model.stale}`,
    GlueForeignKey: `GlueSiteUniqueID=${ids.site}`,
    ...SCHEMA_VERSION,
  });
  const data = new Map<string, string>([
    ["CreationTime", model.time],
    ["Validity", String(Math.round(model.validSeconds))],
    ["Links", keyed(linkExtras(model)).join("; ")],
    ...model.subClusters.map((part) => [ids.subCluster(part), keyed(subClusterExtras(part)).join("; ")] as const),
  ]);
  const known = [...data].filter(([, value]) => value !== "");
  const dataEntries = known.map(([key, value]) =>
    glue1Entry(service.dn, "GlueServiceDataKey", ["GlueTop", "GlueServiceData", ...LINKED], {
      GlueServiceDataKey: key,
      GlueServiceDataValue: value,
      GlueChunkKey: `GlueServiceUniqueID=${ids.service}`,
      ...SCHEMA_VERSION,
    }),
  );
  return [service, ...dataEntries];
}

function clusterEntry({ id, queues }: Cluster, ids: Identifiers, base: string): Entry {
  const elements = queues.map((queue) => ids.queue(queue));
  return glue1Entry(base, "GlueClusterUniqueID", ["GlueClusterTop", "GlueCluster", ...LINKED], {
    GlueClusterUniqueID: id,
    GlueClusterName: id,
    GlueClusterService: elements,
    GlueForeignKey: [`GlueSiteUniqueID=${ids.site}`, ...elements.map((element) => `GlueCEUniqueID=${element}`)],
    ...SCHEMA_VERSION,
  });
}

/** One that is `repeated` in a further cluster has no CPUs there, so that sums over a site count each once. */
export function subClusterEntry(
  { name, host, usage, benchmark, tags, nodes, slots }: SubCluster,
  place: { readonly id: string; readonly cluster: string; readonly repeated: boolean },
  parent: string,
): Entry {
  const hundredths = (load: number | null): number | null => whole(load === null ? null : load * 100);
  const availableShare = usage.memoryBytes
    ? (usage.memoryAvailableBytes ?? Number.NaN) / usage.memoryBytes
    : Number.NaN;
  const coresASocket = host.cores && host.sockets ? host.cores / host.sockets : null;
  const hepspec = benchmark.hepspec06 === null ? null : `${benchmark.hepspec06}-HEP-SPEC06`;
  const classes = ["GlueClusterTop", "GlueSubCluster", ...HOST_CLASSES, ...LINKED];
  return glue1Entry(parent, "GlueSubClusterUniqueID", classes, {
    GlueSubClusterUniqueID: place.id,
    GlueSubClusterName: name,
    GlueChunkKey: `GlueClusterUniqueID=${place.cluster}`,
    GlueSubClusterPhysicalCPUs: place.repeated ? 0 : host.sockets && whole(host.sockets * nodes),
    GlueSubClusterLogicalCPUs: place.repeated ? 0 : whole(slots),
    GlueHostArchitecturePlatformType: host.architecture,
    GlueHostArchitectureSMPSize: whole(host.logicalCpus),
    GlueHostProcessorVendor: host.cpuVendor,
    GlueHostProcessorModel: host.cpuModel,
    GlueHostProcessorClockSpeed: whole(host.cpuMhz),
    GlueHostProcessorOtherDescription: keyed({ Cores: coresASocket, Benchmark: hepspec }).join(","),
    GlueHostProcessorLoadLast1Min: hundredths(usage.loadOne),
    GlueHostProcessorLoadLast5Min: hundredths(usage.loadFive),
    GlueHostProcessorLoadLast15Min: hundredths(usage.loadFifteen),
    GlueHostBenchmarkSI00: whole(benchmark.si00),
    GlueHostBenchmarkSF00: whole(benchmark.sf00),
    GlueHostMainMemoryRAMSize: mebibytes(host.memoryBytes),
    GlueHostMainMemoryRAMAvailable: mebibytes(host.memoryBytes && host.memoryBytes * availableShare),
    GlueHostMainMemoryVirtualSize: mebibytes(host.memoryBytes && host.memoryBytes + (host.swapBytes ?? 0)),
    GlueHostOperatingSystemName: host.osName,
    GlueHostOperatingSystemRelease: host.osRelease,
    GlueHostOperatingSystemVersion: host.kernel,
    GlueHostNetworkAdapterOutboundIP: host.outboundIp,
    GlueHostNetworkAdapterInboundIP: host.inboundIp,
    GlueHostApplicationSoftwareRunTimeEnvironment: tags,
    ...SCHEMA_VERSION,
  });
}

export function queueEntry(
  model: SiteModel,
  ids: Identifiers,
  { queue, cluster }: { readonly queue: Queue; readonly cluster: string },
  base: string,
): Entry {
  const { policy, vos } = queue;
  const limit = (value: number | null): number => Math.min(whole(value) ?? NO_LIMIT, NO_LIMIT);
  const access = vos.length > 0 ? ["GlueCEAccessControlBase"] : [];
  const classes = ["GlueCETop", "GlueCE", "GlueCEInfo", "GlueCEState", "GlueCEPolicy", ...access, ...LINKED];
  return glue1Entry(base, "GlueCEUniqueID", classes, {
    GlueCEUniqueID: ids.queue(queue),
    GlueCEName: queue.name,
    GlueCEHostingCluster: ids.host,
    GlueCEImplementationName: "Drover",
    GlueCEImplementationVersion: VERSION,
    GlueCECapability: [...keyed({ Stale: model.stale }), ...verdictTexts(model.probes)],
    GlueCEInfoHostName: model.host,
    GlueCEInfoGatekeeperPort: model.port,
    GlueCEInfoContactString: ids.url,
    GlueCEInfoJobManager: model.batch.system,
    GlueCEInfoLRMSType: model.batch.system,
    GlueCEInfoLRMSVersion: model.batch.version,
    GlueCEInfoTotalCPUs: whole(queue.slots),
    GlueCEStateStatus: STATUSES[queue.status],
    GlueCEStateFreeCPUs: whole(queue.freeSlots),
    ...stateOf(queue),
    GlueCEPolicyMaxWallClockTime: limitInMinutes(policy.maxWallSeconds),
    GlueCEPolicyMaxObtainableWallClockTime: limitInMinutes(policy.maxWallSeconds),
    GlueCEPolicyMaxCPUTime: limitInMinutes(policy.maxCpuSeconds),
    GlueCEPolicyMaxObtainableCPUTime: limitInMinutes(policy.maxCpuSeconds),
    GlueCEPolicyMaxSlotsPerJob: limit(policy.maxSlotsPerJob),
    GlueCEPolicyMaxRunningJobs: limit(policy.maxRunningJobs),
    GlueCEPolicyMaxWaitingJobs: limit(policy.maxWaitingJobs),
    GlueCEPolicyMaxTotalJobs: limit(policy.maxTotalJobs),
    GlueCEPolicyAssignedJobSlots: whole(queue.usableSlots),
    GlueCEPolicyPriority: whole(policy.priority),
    GlueCEAccessControlBaseRule: vos.map(accessRule),
    GlueForeignKey: `GlueClusterUniqueID=${cluster}`,
    ...SCHEMA_VERSION,
  });
}

/** A name that starts with a slash is a group or role of a VO. */
export function accessRule(vo: string): string {
  return vo.startsWith("/") ? `VOMS:${vo}` : `VO:${vo}`;
}

function stateOf(queue: Queue): Record<string, number | null> {
  const { runningJobs, waitingJobs } = queue;
  return {
    GlueCEStateFreeJobSlots: whole(queue.freeSlots),
    GlueCEStateRunningJobs: runningJobs,
    GlueCEStateWaitingJobs: waitingJobs ?? UNKNOWN_JOBS,
    GlueCEStateTotalJobs: runningJobs === null || waitingJobs === null ? null : runningJobs + waitingJobs,
    GlueCEStateEstimatedResponseTime: whole(queue.estimatedWaitSeconds) ?? UNKNOWN_SECONDS,
    GlueCEStateWorstResponseTime: whole(queue.worstWaitSeconds) ?? UNKNOWN_SECONDS,
  };
}

/** Old clients look for their VO here. Each has the figures of the whole queue. */
function voViews(queue: Queue, ids: Identifiers, parent: string): Entry[] {
  const classes = ["GlueCETop", "GlueVOView", "GlueCEState", "GlueCEAccessControlBase", ...LINKED];
  return [...plainNames(queue.vos)].map(([vo, id]) =>
    glue1Entry(parent, "GlueVOViewLocalID", classes, {
      GlueVOViewLocalID: id,
      GlueCEAccessControlBaseRule: accessRule(vo),
      ...stateOf(queue),
      GlueChunkKey: `GlueCEUniqueID=${ids.queue(queue)}`,
      ...SCHEMA_VERSION,
    }),
  );
}
