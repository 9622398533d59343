// A site as entries of GLUE 2.0. Times are in seconds, and a limit that does not exist is left out.

import { VERSION } from "../../base/package.ts";
import type { Queue, SiteModel, SubCluster } from "../../contracts/site-model.ts";
import type { Entry } from "../ldif/entry.ts";
import { sum } from "../model/statistics.ts";
import { verdictTexts } from "../verdicts/published.ts";
import { glue2Entry, keyed, mebibytes, printable, type Values, whole } from "./entries.ts";
import { linkExtras, subClusterExtras } from "./extras.ts";
import { accessRule } from "./glue1.ts";
import { Identifiers, plainNames } from "./identifiers.ts";

export const GLUE2_BASE = "GLUE2GroupID=resource,o=glue";

const POLICY_SCHEME = "org.glite.standard";
const CAPABILITY = "executionmanagement.jobexecution";
const PLATFORMS: Readonly<Record<string, string>> = { x86_64: "amd64", i686: "i386", x86: "i386", ia64: "itanium" };

const managerId = (ids: Identifiers): string => `${ids.service}_manager`;
const endpointId = (ids: Identifiers): string => `${ids.service}_endpoint`;

/** Parents come first. `base` itself is not among them. */
export function glue2Entries(model: SiteModel, base = GLUE2_BASE): Entry[] {
  const ids = new Identifiers(model);
  const service = glue2Entry(base, "GLUE2ServiceID", ["GLUE2Entity", "GLUE2Service", "GLUE2ComputingService"], {
    GLUE2ServiceID: ids.service,
    GLUE2EntityName: model.name,
    ...lifetime(model),
    GLUE2EntityOtherInfo: keyed({ Stale: model.stale, ...linkExtras(model) }),
    GLUE2ServiceType: "org.drover.head",
    GLUE2ServiceCapability: CAPABILITY,
    GLUE2ServiceQualityLevel: "production",
    GLUE2ServiceAdminDomainForeignKey: ids.site,
  });
  return [
    ...domainEntries(model, ids, base),
    service,
    ...endpointEntries(model, ids, service.dn),
    managerEntry(model, ids, service.dn),
    ...model.subClusters.flatMap((subCluster) => {
      const environment = environmentEntry(model, ids, subCluster, service.dn);
      const { dn } = environment;
      return [environment, ...benchmarkEntries(subCluster, ids, dn), ...applicationEntries(subCluster, ids, dn)];
    }),
    ...model.queues.flatMap((queue) => {
      const share = shareEntry(model, ids, queue, service.dn);
      const mapping = glue2Entry(share.dn, "GLUE2PolicyID", ["GLUE2Entity", "GLUE2Policy", "GLUE2MappingPolicy"], {
        ...policyOf(`${ids.queue(queue)}/policy`, queue.vos),
        GLUE2MappingPolicyShareForeignKey: ids.queue(queue),
      });
      return [share, mapping];
    }),
  ];
}

function lifetime({ time, validSeconds }: SiteModel): Values {
  return { GLUE2EntityCreationTime: time.replace(/\.\d+Z$/, "Z"), GLUE2EntityValidity: whole(validSeconds) };
}

function policyOf(id: string, vos: readonly string[]): Values {
  return {
    GLUE2PolicyID: id,
    GLUE2PolicyScheme: POLICY_SCHEME,
    GLUE2PolicyRule: vos.length === 0 ? "ALL" : vos.map(accessRule),
  };
}

function domainEntries(
  { name, description, web, email, location }: SiteModel,
  ids: Identifiers,
  base: string,
): Entry[] {
  const domain = glue2Entry(base, "GLUE2DomainID", ["GLUE2Entity", "GLUE2Domain", "GLUE2AdminDomain"], {
    GLUE2DomainID: ids.site,
    GLUE2EntityName: name,
    GLUE2DomainDescription: description,
    GLUE2DomainWWW: web,
  });
  const place = glue2Entry(domain.dn, "GLUE2LocationID", ["GLUE2Entity", "GLUE2Location"], {
    GLUE2LocationID: `${ids.site}_location`,
    GLUE2LocationPlace: location.place,
    GLUE2LocationLatitude: location.latitude,
    GLUE2LocationLongitude: location.longitude,
    GLUE2LocationDomainForeignKey: ids.site,
  });
  const contact = glue2Entry(domain.dn, "GLUE2ContactID", ["GLUE2Entity", "GLUE2Contact"], {
    GLUE2ContactID: `${ids.site}_contact`,
    GLUE2ContactDetail: `mailto:${email}`,
    GLUE2ContactType: "sysadmin",
    GLUE2ContactDomainForeignKey: ids.site,
  });
  const isLocated = Object.values(location).some((value) => value !== null);
  return [domain, ...(isLocated ? [place] : []), ...(email ? [contact] : [])];
}

function endpointEntries(model: SiteModel, ids: Identifiers, parent: string): Entry[] {
  const classes = ["GLUE2Entity", "GLUE2Endpoint", "GLUE2ComputingEndpoint"];
  const endpoint = glue2Entry(parent, "GLUE2EndpointID", classes, {
    GLUE2EndpointID: endpointId(ids),
    ...lifetime(model),
    GLUE2EndpointURL: ids.url,
    GLUE2EndpointCapability: CAPABILITY,
    GLUE2EndpointInterfaceName: "org.drover.api",
    GLUE2EndpointImplementationName: "Drover",
    GLUE2EndpointImplementationVersion: VERSION,
    GLUE2EndpointQualityLevel: "production",
    GLUE2EndpointHealthState: model.stale === null ? "ok" : "warning",
    GLUE2EndpointHealthStateInfo: model.stale && `stale: ${model.stale}`,
    GLUE2EndpointServingState: "production",
    GLUE2EndpointServiceForeignKey: ids.service,
    GLUE2ComputingEndpointComputingServiceForeignKey: ids.service,
  });
  const isOpenToAll = model.queues.some(({ vos }) => vos.length === 0);
  const access = glue2Entry(endpoint.dn, "GLUE2PolicyID", ["GLUE2Entity", "GLUE2Policy", "GLUE2AccessPolicy"], {
    ...policyOf(`${endpointId(ids)}_policy`, isOpenToAll ? [] : model.queues.flatMap(({ vos }) => vos)),
    GLUE2AccessPolicyEndpointForeignKey: endpointId(ids),
  });
  return [endpoint, access];
}

function managerEntry({ batch, subClusters }: SiteModel, ids: Identifiers, parent: string): Entry {
  return glue2Entry(parent, "GLUE2ManagerID", ["GLUE2Entity", "GLUE2Manager", "GLUE2ComputingManager"], {
    GLUE2ManagerID: managerId(ids),
    GLUE2ManagerProductName: batch.system,
    GLUE2ManagerProductVersion: batch.version,
    GLUE2ComputingManagerTotalLogicalCPUs: whole(sum(subClusters.map(({ slots }) => slots))),
    GLUE2ComputingManagerTotalSlots: whole(sum(subClusters.map(({ usableSlots }) => usableSlots))),
    GLUE2ComputingManagerHomogeneous: subClusters.length <= 1,
    GLUE2ManagerServiceForeignKey: ids.service,
    GLUE2ComputingManagerComputingServiceForeignKey: ids.service,
  });
}

export function environmentEntry(model: SiteModel, ids: Identifiers, subCluster: SubCluster, parent: string): Entry {
  const { host, nodes, usableNodes, freeNodes } = subCluster;
  return glue2Entry(parent, "GLUE2ResourceID", ["GLUE2Entity", "GLUE2Resource", "GLUE2ExecutionEnvironment"], {
    GLUE2ResourceID: ids.subCluster(subCluster),
    GLUE2EntityName: subCluster.name,
    ...lifetime(model),
    GLUE2EntityOtherInfo: keyed(subClusterExtras(subCluster)),
    GLUE2ExecutionEnvironmentPlatform: PLATFORMS[host.architecture ?? ""] ?? (host.architecture || "UNDEFINEDVALUE"),
    GLUE2ExecutionEnvironmentTotalInstances: nodes,
    GLUE2ExecutionEnvironmentUsedInstances: usableNodes - freeNodes,
    GLUE2ExecutionEnvironmentUnavailableInstances: nodes - usableNodes,
    GLUE2ExecutionEnvironmentPhysicalCPUs: whole(host.sockets),
    GLUE2ExecutionEnvironmentLogicalCPUs: whole(host.logicalCpus),
    GLUE2ExecutionEnvironmentCPUVendor: host.cpuVendor,
    GLUE2ExecutionEnvironmentCPUModel: host.cpuModel,
    GLUE2ExecutionEnvironmentCPUClockSpeed: whole(host.cpuMhz),
    // The schema requires it, and no job that asks for memory matches 0.
    GLUE2ExecutionEnvironmentMainMemorySize: mebibytes(host.memoryBytes) ?? 0,
    GLUE2ExecutionEnvironmentVirtualMemorySize: mebibytes(host.memoryBytes && host.memoryBytes + (host.swapBytes ?? 0)),
    GLUE2ExecutionEnvironmentOSFamily: "linux",
    GLUE2ExecutionEnvironmentOSName: host.osName,
    GLUE2ExecutionEnvironmentOSVersion: host.osRelease,
    GLUE2ExecutionEnvironmentConnectivityIn: host.inboundIp,
    GLUE2ExecutionEnvironmentConnectivityOut: host.outboundIp,
    GLUE2ResourceManagerForeignKey: managerId(ids),
    GLUE2ExecutionEnvironmentComputingManagerForeignKey: managerId(ids),
  });
}

function benchmarkEntries(subCluster: SubCluster, ids: Identifiers, parent: string): Entry[] {
  const { si00, sf00, hepspec06, estimated } = subCluster.benchmark;
  const figures = Object.entries({ specint2000: si00, specfp2000: sf00, "hep-spec06": hepspec06 });
  const known = figures.filter(([, value]) => value !== null);
  return known.map(([type, value]) =>
    glue2Entry(parent, "GLUE2BenchmarkID", ["GLUE2Entity", "GLUE2Benchmark"], {
      GLUE2BenchmarkID: `${ids.subCluster(subCluster)}/${type}`,
      GLUE2BenchmarkType: type,
      GLUE2BenchmarkValue: value,
      GLUE2EntityOtherInfo: keyed({ Estimated: estimated }),
      GLUE2BenchmarkExecutionEnvironmentForeignKey: ids.subCluster(subCluster),
      GLUE2BenchmarkComputingManagerForeignKey: managerId(ids),
    }),
  );
}

/** The tag OPENMPI-4.1.4 becomes the name OPENMPI with a version. */
function applicationEntries(subCluster: SubCluster, ids: Identifiers, parent: string): Entry[] {
  const { mpi, tags } = subCluster;
  const versioned = mpi.filter(({ version }) => version !== null);
  const wanted = tags.filter((tag) => printable(tag) !== "" && !versioned.some(({ flavour }) => flavour === tag));
  return [...plainNames(wanted)].map(([tag, id]) => {
    const installation = versioned.find(({ flavour, version }) => tag === `${flavour}-${version}`);
    const isMpi = tag === "MPI-START" || mpi.some(({ flavour }) => tag === flavour || tag.startsWith(`${flavour}-`));
    return glue2Entry(parent, "GLUE2ApplicationEnvironmentID", ["GLUE2Entity", "GLUE2ApplicationEnvironment"], {
      GLUE2ApplicationEnvironmentID: `${ids.subCluster(subCluster)}/${id}`,
      GLUE2ApplicationEnvironmentAppName: installation?.flavour ?? tag,
      GLUE2ApplicationEnvironmentAppVersion: installation?.version,
      GLUE2ApplicationEnvironmentParallelSupport: isMpi ? "mpi" : undefined,
      GLUE2ApplicationEnvironmentExecutionEnvironmentForeignKey: ids.subCluster(subCluster),
      GLUE2ApplicationEnvironmentComputingManagerForeignKey: managerId(ids),
    });
  });
}

export function shareEntry(model: SiteModel, ids: Identifiers, queue: Queue, parent: string): Entry {
  const { policy, runningJobs, waitingJobs } = queue;
  const used = model.subClusters.filter(({ name }) => queue.parts.some((part) => part.subCluster === name));
  const environments = used.map((subCluster) => ids.subCluster(subCluster));
  // One slot cannot use more CPU time than wall time.
  const perSlot = Math.min(policy.maxWallSeconds ?? Infinity, policy.maxCpuSeconds ?? Infinity);
  return glue2Entry(parent, "GLUE2ShareID", ["GLUE2Entity", "GLUE2Share", "GLUE2ComputingShare"], {
    GLUE2ShareID: ids.queue(queue),
    ...lifetime(model),
    GLUE2EntityOtherInfo: [...keyed({ Stale: model.stale }), ...verdictTexts(model.probes)],
    GLUE2ComputingShareMappingQueue: queue.name,
    GLUE2ComputingShareServingState: queue.status,
    GLUE2ComputingShareMaxWallTime: whole(policy.maxWallSeconds),
    GLUE2ComputingShareMaxMultiSlotWallTime: whole(policy.maxWallSeconds),
    GLUE2ComputingShareDefaultWallTime: whole(policy.defaultWallSeconds),
    GLUE2ComputingShareMaxCPUTime: whole(perSlot),
    GLUE2ComputingShareMaxTotalCPUTime: whole(policy.maxCpuSeconds),
    GLUE2ComputingShareMaxSlotsPerJob: whole(policy.maxSlotsPerJob),
    GLUE2ComputingShareMaxRunningJobs: whole(policy.maxRunningJobs),
    GLUE2ComputingShareMaxWaitingJobs: whole(policy.maxWaitingJobs),
    GLUE2ComputingShareMaxTotalJobs: whole(policy.maxTotalJobs),
    GLUE2ComputingShareRunningJobs: runningJobs,
    GLUE2ComputingShareWaitingJobs: waitingJobs,
    GLUE2ComputingShareTotalJobs: runningJobs === null || waitingJobs === null ? null : runningJobs + waitingJobs,
    GLUE2ComputingShareFreeSlots: whole(queue.freeSlots),
    GLUE2ComputingShareUsedSlots: whole(queue.usableSlots - queue.freeSlots),
    GLUE2ComputingShareEstimatedAverageWaitingTime: whole(queue.estimatedWaitSeconds),
    GLUE2ComputingShareEstimatedWorstWaitingTime: whole(queue.worstWaitSeconds),
    GLUE2ShareServiceForeignKey: ids.service,
    GLUE2ShareEndpointForeignKey: endpointId(ids),
    GLUE2ShareResourceForeignKey: environments,
    GLUE2ComputingShareComputingServiceForeignKey: ids.service,
    GLUE2ComputingShareComputingEndpointForeignKey: endpointId(ids),
    GLUE2ComputingShareExecutionEnvironmentForeignKey: environments,
  });
}
