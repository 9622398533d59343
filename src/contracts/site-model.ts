// What a site says of itself. GLUE 1.3, GLUE 2 and the ClassAds are all made from it. Null is "not known", and in a
// policy "no limit".

import * as z from "zod";
import { adAttribute, MAX_ATTRIBUTES } from "./ad-attributes.ts";
import { link } from "./links.ts";
import { MAX_VERDICTS, probeVerdict } from "./probe-verdict.ts";

const known = z.number().nullable();
const word = z.string().nullable();

/** One typical node. */
const host = z.object({
  cpuModel: word,
  cpuVendor: word,
  cpuMhz: known,
  bogomips: known.describe("Of one logical CPU"),
  logicalCpus: known,
  cores: known,
  sockets: known,
  memoryBytes: known,
  swapBytes: known,
  architecture: word,
  osName: word,
  osRelease: word,
  kernel: word,
  gpus: z.number(),
  gpuModel: word,
  outboundIp: z.boolean(),
  inboundIp: z.boolean(),
});

/** Over the nodes that are heard now. */
const usage = z.object({
  loadOne: known.describe("Mean"),
  loadFive: known.describe("Mean"),
  loadFifteen: known.describe("Mean"),
  userPercent: known.describe("Mean"),
  systemPercent: known.describe("Mean"),
  idlePercent: known.describe("Mean"),
  memoryBytes: known.describe("Sum"),
  memoryAvailableBytes: known.describe("Sum"),
  diskBytes: known.describe("Sum"),
  diskFreeBytes: known.describe("Sum"),
  receiveBytesPerSecond: known.describe("Sum"),
  transmitBytesPerSecond: known.describe("Sum"),
  idleBogomips: known.describe("Sum over the usable nodes, of the share of each that is idle"),
});

const capacity = z.object({
  hostlist: z.string(),
  nodes: z.number(),
  usableNodes: z.number().describe("Healthy and schedulable"),
  freeNodes: z.number().describe("Usable, and with no job"),
  slots: z.number().describe("Logical CPUs of all its nodes"),
  usableSlots: z.number(),
  freeSlots: z.number().describe("On usable nodes, and not allocated"),
});
export type Capacity = z.infer<typeof capacity>;

export const subCluster = capacity.extend({
  name: z.string(),
  totalsOnly: z.boolean().describe("Its monitor names no nodes"),
  host,
  usage,
  benchmark: z.object({
    si00: known,
    sf00: known,
    hepspec06: known.describe("Of one logical CPU"),
    estimated: z.boolean(),
  }),
  mpi: z.array(z.object({ flavour: z.string(), version: word })),
  tags: z.array(z.string()).describe("All of its run-time environment: MPI-START, flavours, and the site's own"),
});
export type SubCluster = z.infer<typeof subCluster>;

export const QUEUE_STATUSES = ["production", "queueing", "draining", "closed"] as const;

export const queue = capacity.extend({
  name: z.string(),
  status: z.enum(QUEUE_STATUSES).describe("queueing takes jobs and starts none; draining starts jobs and takes none"),
  isDefault: z.boolean(),
  overtakes: z.boolean().optional().describe("It is only for interactive jobs, which suspend batch jobs there"),
  policy: z.object({
    maxWallSeconds: known,
    defaultWallSeconds: known,
    maxCpuSeconds: known.describe("Of all slots of a job together"),
    maxSlotsPerJob: known,
    maxNodesPerJob: known,
    maxRunningJobs: known,
    maxWaitingJobs: known,
    maxTotalJobs: known,
    priority: known,
  }),
  vos: z.array(z.string()).describe("The virtual organisations that may use it; none means any"),
  runningJobs: known,
  waitingJobs: known,
  estimatedWaitSeconds: known,
  worstWaitSeconds: known,
  parts: z.array(capacity.extend({ subCluster: z.string() })).describe("Its nodes in each sub-cluster"),
});
export type Queue = z.infer<typeof queue>;

export const siteModel = z.object({
  name: z.string(),
  description: word,
  web: word,
  email: word,
  location: z.object({ place: word, latitude: known, longitude: known }),
  host: z.string().describe("The name by which others know its head"),
  port: z.number(),
  batch: z.object({ system: z.string(), version: word }),
  time: z.string().describe("When the oldest part of it was read, in ISO 8601 UTC"),
  validSeconds: z.number(),
  stale: z.string().nullable().describe("Why it is out of date; null while it is not"),
  subClusters: z.array(subCluster),
  queues: z.array(queue),
  links: z.array(link).describe("Those that this site measures"),
  attributes: z.array(adAttribute).max(MAX_ATTRIBUTES).optional().describe("What its plugins add to its ads"),
  probes: z.array(probeVerdict).max(MAX_VERDICTS).optional().describe("What its own MPI probes have lately found"),
});
export type SiteModel = z.infer<typeof siteModel>;

export const FRESHNESS = ["fresh", "stale", "withdrawn", "unread"] as const;
export type Freshness = (typeof FRESHNESS)[number];

/** GET /sites: this site and each under `sites:`. A site that is withdrawn or unread has no figures. */
export const siteGlance = z.object({
  name: z.string(),
  source: z.enum(["self", "head", "ldap", "ldif", "direct"]),
  freshness: z.enum(FRESHNESS),
  readAt: z.string().nullable().describe("The last good reading, in ISO 8601 UTC"),
  error: word.describe("Why the last reading failed, or why the site calls its data stale"),
  loginNeeded: z.boolean().describe("It is reached over ssh, and waits for `drover site connect`"),
  warnings: z.array(z.string()).describe("Faults in what it publishes"),
  location: siteModel.shape.location,
  slots: known,
  freeSlots: known,
  runningJobs: known,
  waitingJobs: known,
  mpi: z.array(z.string()),
  probes: z.array(probeVerdict).optional().describe("Where its queues differ, the worst of each probe and flavour"),
  queues: z.array(
    z.object({
      id: z.string(),
      name: z.string(),
      status: z.string(),
      slots: known,
      freeSlots: known,
      runningJobs: known,
      waitingJobs: known,
      maxWallSeconds: known,
    }),
  ),
});
export type SiteGlance = z.infer<typeof siteGlance>;

/** GET /subclusters/history: one hour of one sub-cluster, as means. */
export const subClusterHour = usage.extend({
  subCluster: z.string(),
  hour: z.string().describe("Its start, in ISO 8601 UTC"),
  nodes: z.number(),
  usableNodes: z.number(),
  slots: z.number(),
  usableSlots: z.number(),
  freeSlots: z.number(),
});
export type SubClusterHour = z.infer<typeof subClusterHour>;

export const subClusterHistoryQuery = z.object({
  name: z.string().max(400).optional().describe("Default: every sub-cluster"),
  since: z.iso.datetime().optional().describe("Default: a day before `until`"),
  until: z.iso.datetime().optional().describe("Default: now"),
});
export type SubClusterHistoryQuery = z.infer<typeof subClusterHistoryQuery>;
