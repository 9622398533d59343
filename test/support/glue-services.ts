// Computing elements as a grid publishes them, in either version of GLUE, with whatever is wrong in them.

export interface Element {
  readonly host: string;
  readonly site?: string;
  /** The tags of each sub-cluster. */
  readonly tags?: readonly (readonly string[])[];
  readonly queues?: readonly PublishedLimits[];
}

/** Null leaves one out. Times are published as they are given, in either version's unit. */
export interface PublishedLimits {
  readonly name?: string;
  readonly rules?: readonly string[];
  readonly slots?: number | string | null;
  readonly cpu?: number | string | null;
  readonly wall?: number | string | null;
}

type Attributes = Record<string, string | number | null | readonly string[]>;

export const SANE_TAGS = ["MPI-START", "OPENMPI"];
const SANE_QUEUE = { name: "mpi", rules: ["VO:ops"], slots: 64, cpu: 11_520, wall: 2880 };
const GLUE1_BASE = "Mds-Vo-name=resource,o=grid";
const GLUE2_BASE = "GLUE2GroupID=resource,o=glue";

function entry(parent: string, objectClass: string[], attributes: Attributes): string {
  const lines = Object.entries({ objectClass, ...attributes }).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `${name}: ${value}`),
  );
  const name = Object.entries(attributes)[0]?.join("=");
  return `dn: ${parent === "" ? name : `${name},${parent}`}\n${lines.join("\n")}\n\n`;
}

function glue1({ host, site = "EXAMPLE", tags = [SANE_TAGS], queues = [{}] }: Element): string[] {
  const version = { GlueSchemaVersionMajor: 1, GlueSchemaVersionMinor: 3 };
  const add = (parent: string, classes: string[], attributes: Attributes): string =>
    entry(parent, [...classes, "GlueKey", "GlueSchemaVersion"], { ...attributes, ...version });
  const cluster = `GlueClusterUniqueID=cluster.${host}`;
  return [
    add(GLUE1_BASE, ["GlueClusterTop", "GlueCluster"], {
      GlueClusterUniqueID: `cluster.${host}`,
      GlueForeignKey: `GlueSiteUniqueID=${site}`,
    }),
    ...tags.map((own, index) =>
      add(`${cluster},${GLUE1_BASE}`, ["GlueClusterTop", "GlueSubCluster", "GlueHostApplicationSoftware"], {
        GlueSubClusterUniqueID: `nodes${index}.${host}`,
        GlueSubClusterName: `nodes${index}`,
        GlueChunkKey: cluster,
        GlueHostApplicationSoftwareRunTimeEnvironment: own,
      }),
    ),
    ...queues.map((given) => {
      const { name, rules, slots, cpu, wall } = { ...SANE_QUEUE, ...given };
      return add(GLUE1_BASE, ["GlueCETop", "GlueCE", "GlueCEInfo", "GlueCEPolicy", "GlueCEAccessControlBase"], {
        GlueCEUniqueID: `${host}:8443/cream-slurm-${name}`,
        GlueCEName: name,
        GlueCEInfoHostName: host,
        GlueCEAccessControlBaseRule: rules,
        GlueCEPolicyMaxSlotsPerJob: slots,
        GlueCEPolicyMaxCPUTime: cpu,
        GlueCEPolicyMaxWallClockTime: wall,
        GlueForeignKey: cluster,
      });
    }),
  ];
}

function glue2({ host, site = "EXAMPLE", tags = [SANE_TAGS], queues = [{}] }: Element): string[] {
  const service = `${host}_ComputingElement`;
  const add = (classes: string[], attributes: Attributes): string =>
    entry(`GLUE2ServiceID=${service},${GLUE2_BASE}`, ["GLUE2Entity", ...classes], attributes);
  const environments = tags.map((_, index) => `nodes${index}.${host}`);
  const hardware = tags.flatMap((own, index) => [
    add(["GLUE2Resource", "GLUE2ExecutionEnvironment"], {
      GLUE2ResourceID: `nodes${index}.${host}`,
      GLUE2EntityName: `nodes${index}`,
      GLUE2ExecutionEnvironmentPlatform: "amd64",
      GLUE2ExecutionEnvironmentOSFamily: "linux",
      GLUE2ExecutionEnvironmentMainMemorySize: 1024,
      GLUE2ExecutionEnvironmentConnectivityIn: "FALSE",
      GLUE2ExecutionEnvironmentConnectivityOut: "TRUE",
      GLUE2ResourceManagerForeignKey: `${service}_Manager`,
    }),
    ...own.map((tag) =>
      add(["GLUE2ApplicationEnvironment"], {
        GLUE2ApplicationEnvironmentID: `${tag}_${index}_${host}`,
        GLUE2ApplicationEnvironmentAppName: tag,
        GLUE2ApplicationEnvironmentExecutionEnvironmentForeignKey: `nodes${index}.${host}`,
        GLUE2ApplicationEnvironmentComputingManagerForeignKey: `${service}_Manager`,
      }),
    ),
  ]);
  const shares = queues.flatMap((given) => {
    const { name, rules, slots, cpu, wall } = { ...SANE_QUEUE, ...given };
    const id = `${host}:8443/cream-slurm-${name}`;
    return [
      add(["GLUE2Share", "GLUE2ComputingShare"], {
        GLUE2ShareID: id,
        GLUE2ComputingShareMappingQueue: name,
        GLUE2ComputingShareServingState: "production",
        GLUE2ComputingShareMaxSlotsPerJob: slots,
        GLUE2ComputingShareMaxCPUTime: 2880,
        GLUE2ComputingShareMaxTotalCPUTime: cpu,
        GLUE2ComputingShareMaxWallTime: wall,
        GLUE2ShareServiceForeignKey: service,
        GLUE2ComputingShareExecutionEnvironmentForeignKey: environments,
      }),
      add(["GLUE2Policy", "GLUE2MappingPolicy"], {
        GLUE2PolicyID: `${id}_policy`,
        GLUE2PolicyScheme: "org.glite.standard",
        GLUE2PolicyRule: rules,
        GLUE2MappingPolicyShareForeignKey: id,
      }),
    ];
  });
  return [
    entry(GLUE2_BASE, ["GLUE2Entity", "GLUE2Service", "GLUE2ComputingService"], {
      GLUE2ServiceID: service,
      GLUE2ServiceType: "org.glite.ce.CREAM",
      GLUE2ServiceQualityLevel: "production",
      GLUE2ServiceAdminDomainForeignKey: site,
    }),
    add(["GLUE2Manager", "GLUE2ComputingManager"], {
      GLUE2ManagerID: `${service}_Manager`,
      GLUE2ManagerProductName: "slurm",
      GLUE2ManagerServiceForeignKey: service,
    }),
    ...hardware,
    ...shares,
  ];
}

/** With the entries above them, for an empty server. */
export function ldifOf(glue: "1.3" | "2", ...elements: readonly Element[]): string {
  if (glue === "1.3") {
    const roots = [entry("", ["organization"], { o: "grid" }), entry("o=grid", ["Mds"], { "Mds-Vo-name": "resource" })];
    return [...roots, ...elements.flatMap(glue1)].join("");
  }
  const group = entry("o=glue", ["GLUE2Group"], { GLUE2GroupID: "resource" });
  return [entry("", ["organization"], { o: "glue" }), group, ...elements.flatMap(glue2)].join("");
}
