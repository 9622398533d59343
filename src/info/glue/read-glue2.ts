// Another site's GLUE 2.0 as ads: each share joined to its execution environments. Job descriptions ask for the names
// and units of GLUE 1.3, so an ad has those too.

import type { Entry } from "../ldif/entry.ts";
import { withVerdicts } from "../verdicts/attributes.ts";
import { verdictsIn } from "../verdicts/published.ts";
import { adLimit } from "./ad-limit.ts";
import { whole } from "./entries.ts";
import { firstOf, identified, indexBy, keysOf } from "./entry-index.ts";
import { limitInMinutes, NO_LIMIT, UNKNOWN_JOBS, UNKNOWN_SECONDS } from "./placeholders.ts";
import { type AdAttributes, type AdValue, attributeOf, attributesOf, figureOf, type QueueAd } from "./queue-ad.ts";

type Translated = Record<string, AdValue | null | undefined>;

const APPLICATION = "GLUE2ApplicationEnvironment";

/** A site's entries, by the keys that join them. */
class Joins {
  readonly environments;
  readonly services;
  readonly managers;
  readonly endpoints;
  readonly policies;
  readonly benchmarks;
  private readonly applicationsOn;
  private readonly applicationsUnder;

  constructor(entries: readonly Entry[]) {
    const by = (objectClass: string, ...names: string[]): ReturnType<typeof indexBy> =>
      indexBy(entries, objectClass, (entry) => keysOf(entry, ...names));
    this.environments = by("GLUE2ExecutionEnvironment", "GLUE2ResourceID");
    this.services = by("GLUE2ComputingService", "GLUE2ServiceID");
    this.managers = by("GLUE2ComputingManager", "GLUE2ManagerServiceForeignKey");
    this.endpoints = by("GLUE2ComputingEndpoint", "GLUE2EndpointServiceForeignKey");
    this.policies = by("GLUE2MappingPolicy", "GLUE2MappingPolicyShareForeignKey");
    this.benchmarks = by("GLUE2Benchmark", "GLUE2BenchmarkExecutionEnvironmentForeignKey");
    this.applicationsOn = by(APPLICATION, `${APPLICATION}ExecutionEnvironmentForeignKey`);
    // One that names no environment is on all of its manager's.
    this.applicationsUnder = indexBy(entries, APPLICATION, (entry) =>
      firstOf(entry, `${APPLICATION}ExecutionEnvironmentForeignKey`)
        ? []
        : keysOf(entry, `${APPLICATION}ComputingManagerForeignKey`),
    );
  }

  tagsOf(environment: Entry): string[] {
    const applications = [
      ...this.applicationsOn(firstOf(environment, "GLUE2ResourceID")),
      ...this.applicationsUnder(firstOf(environment, "GLUE2ResourceManagerForeignKey")),
    ];
    const tags = applications.flatMap((application) => {
      const name = firstOf(application, `${APPLICATION}AppName`);
      const version = firstOf(application, `${APPLICATION}AppVersion`);
      if (name === undefined) return [];
      return version === undefined ? [name] : [name, `${name}-${version}`];
    });
    return [...new Set(tags)];
  }
}

export function readGlue2(site: string, entries: readonly Entry[], warn: (warning: string) => void): QueueAd[] {
  const joins = new Joins(entries);
  const counted = adLimit();
  return identified(entries, "GLUE2ComputingShare", "GLUE2ShareID", warn).flatMap(([id, share]): QueueAd[] => {
    const queue = firstOf(share, "GLUE2ComputingShareMappingQueue") ?? id;
    const named = keysOf(share, "GLUE2ComputingShareExecutionEnvironmentForeignKey", "GLUE2ShareResourceForeignKey");
    const environments = named.flatMap((key) => {
      const found = joins.environments(key);
      if (found.length === 0) warn(`${id} names the execution environment ${key}, which is not published`);
      if (found.length > 1) warn(`the execution environment ${key} is published twice; the first counts`);
      return found.slice(0, 1);
    });
    if (named.length === 0) warn(`${id} names no execution environment`);

    const ofQueue = {
      ...attributesOf(share),
      ...known({ GlueCEUniqueID: id, GlueCEName: queue, ...queueInGlue1(share, joins) }),
      ...known({ GlueCEInfoTotalCPUs: totalCpus(share, environments, joins) }),
    };
    const ad = { site, id, queue, pool: [...named].sort().join(" ") || id };
    const verdicts = verdictsIn(share, "GLUE2EntityOtherInfo", warn);
    const finished = (whole: QueueAd): QueueAd => counted(withVerdicts(whole, verdicts));
    if (environments.length === 0) return [finished({ ...ad, subCluster: null, attributes: ofQueue })];
    return environments.map((environment) =>
      finished({
        ...ad,
        subCluster: firstOf(environment, "GLUE2EntityName") ?? firstOf(environment, "GLUE2ResourceID") ?? null,
        attributes: { ...attributesOf(environment), ...known(hardwareInGlue1(environment, joins)), ...ofQueue },
      }),
    );
  });
}

function known(values: Translated): AdAttributes {
  return Object.fromEntries(Object.entries(values).flatMap(([name, value]) => (value == null ? [] : [[name, value]])));
}

function cpusOf(environment: Entry): number | null {
  const attributes = attributesOf(environment);
  const nodes = figureOf(attributes, "GLUE2ExecutionEnvironmentTotalInstances");
  const each = figureOf(attributes, "GLUE2ExecutionEnvironmentLogicalCPUs");
  return nodes === null || each === null ? null : nodes * each;
}

function totalCpus(share: Entry, environments: readonly Entry[], joins: Joins): number | null {
  const ofEnvironments = environments.reduce((total, environment) => total + (cpusOf(environment) ?? 0), 0);
  if (ofEnvironments > 0) return ofEnvironments;
  const [manager] = joins.managers(firstOf(share, "GLUE2ShareServiceForeignKey"));
  return manager ? figureOf(attributesOf(manager), "GLUE2ComputingManagerTotalLogicalCPUs") : null;
}

function queueInGlue1(share: Entry, joins: Joins): Translated {
  const attributes = attributesOf(share);
  const figure = (name: string): number | null => figureOf(attributes, `GLUE2ComputingShare${name}`);
  const service = firstOf(share, "GLUE2ShareServiceForeignKey");
  const url = firstOf(joins.endpoints(service)[0], "GLUE2EndpointURL") ?? "";
  const state = firstOf(share, "GLUE2ComputingShareServingState") ?? "";
  const rules = joins.policies(firstOf(share, "GLUE2ShareID")).flatMap((policy) => keysOf(policy, "GLUE2PolicyRule"));
  const isOpenToAll = rules.length === 0 || rules.some((rule) => rule.toUpperCase() === "ALL");
  // MaxCPUTime is that of one slot, so it stands in only where the job's is not published at all.
  const cpuLimit = attributeOf(attributes, "GLUE2ComputingShareMaxTotalCPUTime") ? "MaxTotalCPUTime" : "MaxCPUTime";
  return {
    GlueSiteUniqueID: firstOf(joins.services(service)[0], "GLUE2ServiceAdminDomainForeignKey"),
    GlueCEInfoHostName: URL.canParse(url) ? new URL(url).hostname : service,
    GlueCEInfoLRMSType: firstOf(joins.managers(service)[0], "GLUE2ManagerProductName"),
    GlueCEStateStatus: state.slice(0, 1).toUpperCase() + state.slice(1).toLowerCase(),
    GlueCEStateFreeCPUs: figure("FreeSlots"),
    GlueCEStateFreeJobSlots: figure("FreeSlots"),
    GlueCEStateRunningJobs: figure("RunningJobs"),
    GlueCEStateWaitingJobs: figure("WaitingJobs") ?? UNKNOWN_JOBS,
    GlueCEStateTotalJobs: figure("TotalJobs"),
    GlueCEStateEstimatedResponseTime: figure("EstimatedAverageWaitingTime") ?? UNKNOWN_SECONDS,
    GlueCEStateWorstResponseTime: figure("EstimatedWorstWaitingTime") ?? UNKNOWN_SECONDS,
    GlueCEPolicyMaxWallClockTime: limitInMinutes(figure("MaxWallTime") || null),
    GlueCEPolicyMaxCPUTime: limitInMinutes(figure(cpuLimit) || null),
    GlueCEPolicyMaxSlotsPerJob: figure("MaxSlotsPerJob") ?? NO_LIMIT,
    GlueCEPolicyMaxRunningJobs: figure("MaxRunningJobs") ?? NO_LIMIT,
    GlueCEPolicyMaxWaitingJobs: figure("MaxWaitingJobs") ?? NO_LIMIT,
    GlueCEPolicyMaxTotalJobs: figure("MaxTotalJobs") ?? NO_LIMIT,
    GlueCEAccessControlBaseRule: isOpenToAll ? undefined : rules.map(ruleInGlue1),
  };
}

function ruleInGlue1(rule: string): string {
  return rule.replace(/^vo:/i, "VO:").replace(/^(voms|fqan):/i, "VOMS:");
}

function hardwareInGlue1(environment: Entry, joins: Joins): Translated {
  const attributes = attributesOf(environment);
  const value = (name: string): AdValue | undefined => attributeOf(attributes, `GLUE2ExecutionEnvironment${name}`);
  const id = firstOf(environment, "GLUE2ResourceID");
  const benchmark = (type: string): number | null => {
    const found = joins.benchmarks(id).find((entry) => firstOf(entry, "GLUE2BenchmarkType")?.toLowerCase() === type);
    return whole(Number(firstOf(found, "GLUE2BenchmarkValue")));
  };
  return {
    GlueSubClusterUniqueID: id,
    GlueSubClusterLogicalCPUs: cpusOf(environment),
    GlueHostArchitecturePlatformType: value("Platform") === "amd64" ? "x86_64" : value("Platform"),
    GlueHostArchitectureSMPSize: value("LogicalCPUs"),
    GlueHostProcessorVendor: value("CPUVendor"),
    GlueHostProcessorModel: value("CPUModel"),
    GlueHostProcessorClockSpeed: value("CPUClockSpeed"),
    GlueHostMainMemoryRAMSize: value("MainMemorySize"),
    GlueHostMainMemoryVirtualSize: value("VirtualMemorySize"),
    GlueHostOperatingSystemName: value("OSName"),
    GlueHostOperatingSystemRelease: value("OSVersion"),
    GlueHostNetworkAdapterOutboundIP: value("ConnectivityOut"),
    GlueHostNetworkAdapterInboundIP: value("ConnectivityIn"),
    GlueHostBenchmarkSI00: benchmark("specint2000"),
    GlueHostBenchmarkSF00: benchmark("specfp2000"),
    GlueHostApplicationSoftwareRunTimeEnvironment: joins.tagsOf(environment),
  };
}
