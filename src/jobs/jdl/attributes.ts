// Every attribute that JDL has: whose it is, and what the user is told where Drover does not honour it.

type Family = "glite" | "dirac" | "both";

interface Attribute {
  readonly name: string;
  readonly family: Family;
  readonly ignoredBecause: string | undefined;
}

const NO_STORAGE = "Drover has no file catalogue or storage elements";

/** Rows of a family, its names, and why they are ignored. Without a cause they are honoured, or are mere labels. */
const ROWS: readonly (readonly [Family, string, string?])[] = [
  ["both", "Executable Arguments StdInput StdOutput StdError InputSandbox OutputSandbox JobType"],
  ["both", "Parameters ParameterStart ParameterStep VirtualOrganisation VirtualOrganization"],
  ["glite", "Type SubJobType Environment Prologue PrologueArguments Epilogue EpilogueArguments InputSandboxBaseURI"],
  ["glite", "Requirements Rank FuzzyRank RetryCount ShallowRetryCount ExpiryTime SubmitTo QueueName UserTags"],
  ["glite", "CpuNumber NodeNumber HostNumber SMPGranularity WholeNodes GPUNumber GPUModel WallTime Memory Account"],
  ["glite", "Setup Launcher QOS SbatchOptions Image ImageOptions CpusPerRank AtSite BatchScript BatchChdir BatchFiles"],
  ["glite", "Nodes Dependencies NodeName File Description Node_Type Node_Retry_Count"],
  ["glite", "Max_Running_Nodes Max_Nodes_Running DefaultNodeRetryCount DefaultNodeShallowRetryCount"],
  ["both", "SiteInput SiteOutput Checkpoint"],
  ["glite", "InputFrom SubmitAhead IgnoreProbes"],
  ["glite", "Interactive ConsoleLabel WaitForSlots PerformanceLoss SpanSites"],
  ["dirac", "JobName JobGroup Site BannedSites BannedSite GridCE Tags Tag ExecutionEnvironment ParameterFactor"],
  ["dirac", "NumberOfProcessors MinNumberOfProcessors MaxNumberOfProcessors WholeNode"],
  ["both", "InputData OutputData OutputSE", `${NO_STORAGE}; use the sandboxes`],
  ["glite", "DataRequirements DataAccessProtocol DataCatalog DataCatalogType StorageIndex", NO_STORAGE],
  ["dirac", "OutputPath InputDataModule InputDataPolicy", NO_STORAGE],
  ["glite", "OutputSandboxDestURI OutputSandboxBaseDestURI", "outputs come back by `drover job output`"],
  ["glite", "PerusalFileEnable PerusalTimeInterval PerusalFilesDestURI", "`drover job logs --follow` always works"],
  [
    "glite",
    "InteractiveAgent InteractiveAgentArguments ListenerHost ListenerPort ListenerPipeName",
    "the console comes through the broker; see `drover job attach`",
  ],
  ["glite", "MyProxyServer HLRLocation LBAddress JobProvenance", "Drover does not use that service"],
  ["glite", "AllowZippedISB ZippedISB SignificantAttributes ShortDeadlineJob MWVersion", "only gLite acts on it"],
  ["glite", "CERequirements BatchSystem", "choose the queue with Requirements, and ask for WallTime and Memory"],
  [
    "glite",
    "NodesCollocation",
    "a child goes where its parents are if it can; to keep all at one site, give Requirements",
  ],
  ["dirac", "CPUTime MaxCPUTime", 'it is scaled by a benchmark; give WallTime, such as "2h"'],
  ["dirac", "MinRAM MaxRAM", 'give Memory, such as "4G"'],
  ["dirac", "Platform SystemConfig", "test other.GlueHostArchitecturePlatformType in Requirements"],
  ["dirac", "Owner OwnerDN OwnerGroup", "a job belongs to whoever submits it"],
  ["dirac", "Priority LogLevel DIRACSetup SubmitPools PilotTypes SoftwarePackages", "only DIRAC acts on it"],
];

export const ATTRIBUTES: ReadonlyMap<string, Attribute> = new Map(
  ROWS.flatMap(([family, names, ignoredBecause]) =>
    names.split(" ").map((name) => [name.toLowerCase(), { name, family, ignoredBecause }] as const),
  ),
);

export function familyOf(key: string): Family | undefined {
  return ATTRIBUTES.get(key)?.family;
}
