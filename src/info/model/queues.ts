// Each queue's state, policy and access, from the batch system and the configuration.

import { matchesWildcard } from "../../base/wildcard.ts";
import type { BatchPartition } from "../../contracts/batch.ts";
import type { Queue } from "../../contracts/site-model.ts";
import type { InfoSettings, QueueSettings } from "../settings.ts";
import type { Group } from "../subclusters/subclusters.ts";
import { backlogOf } from "./backlog.ts";
import { capacityOf, joinCapacities } from "./capacity.ts";
import type { SiteInputs } from "./inputs.ts";
import type { Member } from "./members.ts";
import { sum } from "./statistics.ts";

const STATUSES: Readonly<Record<string, Queue["status"]>> = { up: "production", down: "queueing", drain: "draining" };
/** A site that is known only from its monitor shows its capacity here. Drover cannot submit to it, so it is closed. */
const WHOLE_SITE: BatchPartition = { name: "default", state: "inactive", isDefault: true, nodes: 0, maxSeconds: null };

interface Nodes {
  readonly members: readonly Member[];
  readonly parts: Queue["parts"];
}

export function queuesOf(inputs: SiteInputs, members: readonly Member[], groups: readonly Group[]): Queue[] {
  return (inputs.batch?.partitions ?? [WHOLE_SITE]).flatMap((partition) => {
    const own = settingsOf(partition.name, inputs.settings);
    const overtaking = inputs.overtaking?.partition === partition.name ? inputs.overtaking : undefined;
    if (!(own.publish ?? (overtaking !== undefined || !partition.hidden))) return [];
    const nodes = partition === WHOLE_SITE ? allNodes(members, groups) : nodesOf(partition, members, groups);
    if (overtaking === undefined) return queueOf(partition, nodes, own, inputs);
    return { ...queueOf(partition, nodes, within(overtaking.maxSeconds, own, partition), inputs), overtakes: true };
  });
}

function within(seconds: number, own: QueueSettings, partition: BatchPartition): QueueSettings {
  const most = Math.min(seconds, own.max_wall_time ?? seconds, partition.maxSeconds ?? seconds);
  return { ...own, max_wall_time: most, default_wall_time: most };
}

/** Of several patterns that match, the later go first. */
function settingsOf(name: string, { queues = {} }: InfoSettings = {}): QueueSettings {
  const matching = Object.entries(queues).filter(([pattern]) => matchesWildcard(pattern, name.toLowerCase()));
  return Object.assign({}, ...matching.map(([, settings]) => settings));
}

function allNodes(members: readonly Member[], groups: readonly Group[]): Nodes {
  const parts = groups.map(({ summary }) => ({
    subCluster: summary.name,
    ...joinCapacities(summary.hostlist, [summary]),
  }));
  return { members, parts };
}

function nodesOf(partition: BatchPartition, members: readonly Member[], groups: readonly Group[]): Nodes {
  const isIn = ({ inBatch }: Member): boolean => inBatch?.partitions.includes(partition.name) ?? false;
  const parts = groups.map((group) => ({
    subCluster: group.summary.name,
    ...capacityOf(group.members.filter(isIn), partition.maxCpusPerNode),
  }));
  return { members: members.filter(isIn), parts: parts.filter(({ nodes }) => nodes > 0) };
}

function queueOf(partition: BatchPartition, nodes: Nodes, own: QueueSettings, inputs: SiteInputs): Queue {
  const vos = own.vos ?? vosOf(partition, inputs.settings?.vos ?? []);
  const status = vos === undefined ? "closed" : STATUSES[partition.state];
  const queue = {
    name: partition.name,
    status: own.status ?? status ?? "closed",
    isDefault: partition.isDefault,
    ...joinCapacities(capacityOf(nodes.members).hostlist, nodes.parts),
    policy: policyOf(partition, nodes, own),
    vos: vos ?? [],
  };
  return { ...queue, ...backlogOf(queue, inputs.batch?.jobs, inputs.time), parts: nodes.parts };
}

/** A VO is taken to have an account or a group of its own name. Undefined where all of the site's are kept out. */
function vosOf(partition: BatchPartition, siteVos: readonly string[]): string[] | undefined {
  const { allowedAccounts, allowedGroups, deniedAccounts } = partition;
  const isAmong = (names: readonly string[], vo: string): boolean => {
    const account = vo.replace(/^\/([^/]*).*/, "$1").toLowerCase();
    return names.some((name) => name.toLowerCase() === account);
  };
  const mayUse = (vo: string): boolean =>
    [allowedAccounts, allowedGroups].every((allowed) => allowed === undefined || isAmong(allowed, vo)) &&
    !isAmong(deniedAccounts ?? [], vo);
  const admitted = siteVos.filter(mayUse);
  if (admitted.length > 0) return admitted;
  // An empty list would say that anyone may use it.
  return allowedAccounts ?? allowedGroups ?? (siteVos.length === 0 ? [] : undefined);
}

function policyOf(partition: BatchPartition, nodes: Nodes, own: QueueSettings): Queue["policy"] {
  const maxWallSeconds = own.max_wall_time ?? partition.maxSeconds;
  const maxNodesPerJob = own.max_nodes_per_job ?? partition.maxNodesPerJob ?? null;
  const maxSlotsPerJob = own.max_slots_per_job ?? largestJob(partition, nodes, maxNodesPerJob);
  const allSlotsSeconds = maxWallSeconds && maxSlotsPerJob && maxWallSeconds * maxSlotsPerJob;
  return {
    maxWallSeconds,
    defaultWallSeconds: own.default_wall_time ?? partition.defaultSeconds ?? maxWallSeconds,
    maxCpuSeconds: own.max_cpu_time ?? partition.maxCpuSeconds ?? allSlotsSeconds,
    maxSlotsPerJob,
    maxNodesPerJob,
    maxRunningJobs: own.max_running_jobs ?? partition.maxRunningJobs ?? null,
    maxWaitingJobs: own.max_waiting_jobs ?? null,
    maxTotalJobs: own.max_total_jobs ?? partition.maxTotalJobs ?? null,
    priority: own.priority ?? partition.priority ?? null,
  };
}

/** The slots of as many of its largest nodes as a job may have. */
function largestJob(partition: BatchPartition, { members, parts }: Nodes, maxNodes: number | null): number | null {
  const { maxCpusPerNode = Number.POSITIVE_INFINITY, maxCpusPerJob = Number.POSITIVE_INFINITY } = partition;
  const sizes = members.map(({ slots }) => Math.min(slots, maxCpusPerNode)).sort((a, b) => b - a);
  const slots = sum(maxNodes === null ? parts.map((part) => part.slots) : sizes.slice(0, maxNodes));
  return Math.min(slots, maxCpusPerJob) || null;
}
