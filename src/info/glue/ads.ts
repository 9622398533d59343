// The ads of a site, from its model or from the GLUE that it publishes.

import type { Queue, SiteModel, SubCluster } from "../../contracts/site-model.ts";
import type { Entry } from "../ldif/entry.ts";
import { attributesFor } from "../model/plugin-attributes.ts";
import { withVerdicts } from "../verdicts/attributes.ts";
import { mebibytes, whole } from "./entries.ts";
import { queueEntry, subClusterEntry } from "./glue1.ts";
import { environmentEntry, shareEntry } from "./glue2.ts";
import { Identifiers } from "./identifiers.ts";
import { type Published, readPublished } from "./published.ts";
import { type AdValue, attributesOf, type QueueAd } from "./queue-ad.ts";
import { readGlue1 } from "./read-glue1.ts";
import { readGlue2 } from "./read-glue2.ts";

export { formatAd, type QueueAd } from "./queue-ad.ts";

export interface PublishedSite extends Published {
  readonly ads: QueueAd[];
  /** What is wrong in the entries. Only their number makes a whole site unreadable. */
  readonly warnings: string[];
}

/** Each counts only the queue's CPUs in its own sub-cluster, since a job is confined to the hardware that it matched. */
export function adsOfModel(model: SiteModel, counted = (ad: QueueAd) => ad): QueueAd[] {
  const ids = new Identifiers(model);
  const subClusters = new Map(model.subClusters.map((subCluster) => [subCluster.name, subCluster]));
  return model.queues.flatMap((queue) =>
    queue.parts.flatMap((part) => {
      const subCluster = subClusters.get(part.subCluster);
      if (subCluster === undefined) return [];
      return counted(withVerdicts(adOf(model, ids, { ...queue, ...part }, subCluster), model.probes ?? []));
    }),
  );
}

function adOf(model: SiteModel, ids: Identifiers, queue: Queue, subCluster: SubCluster): QueueAd {
  const { host, usage } = subCluster;
  const cluster = ids.cluster(queue);
  const pool = ids.subCluster(subCluster);
  const entries = [
    queueEntry(model, ids, { queue, cluster }, ""),
    subClusterEntry(subCluster, { id: pool, cluster, repeated: false }, ""),
    shareEntry(model, ids, queue, ""),
    environmentEntry(model, ids, subCluster, ""),
  ];
  const own: Record<string, AdValue | null> = {
    GlueSiteUniqueID: ids.site,
    GlueSiteName: model.name,
    // Unlike LDAP's, these keep their accents.
    GlueCEName: queue.name,
    GlueSubClusterName: subCluster.name,
    GlueHostApplicationSoftwareRunTimeEnvironment: subCluster.tags,
    DroverSite: model.name,
    DroverStale: model.stale !== null,
    DroverDefaultQueue: queue.isDefault,
    DroverOvertakes: queue.overtakes ?? null,
    DroverHostlist: queue.hostlist,
    DroverNodes: queue.nodes,
    DroverUsableNodes: queue.usableNodes,
    DroverFreeNodes: queue.freeNodes,
    DroverUsableSlots: queue.usableSlots,
    DroverMaxNodesPerJob: queue.policy.maxNodesPerJob,
    DroverGPUs: host.gpus,
    DroverGPUModel: host.gpuModel,
    DroverIdleBogomips: whole(usage.idleBogomips),
    DroverDiskFree: mebibytes(usage.diskFreeBytes),
  };
  const known = Object.fromEntries(Object.entries(own).filter(([, value]) => value !== null));
  const added = attributesFor(model.attributes ?? [], queue.name, subCluster.name);
  const attributes = Object.assign(added, ...entries.map(attributesOf), known);
  return { site: model.name, id: ids.queue(queue), queue: queue.name, subCluster: subCluster.name, pool, attributes };
}

/** A site that publishes queues in both versions is read as GLUE 1.3, for which job descriptions are written. */
export function adsOfEntries(site: string, entries: readonly Entry[]): PublishedSite {
  const warnings = new Set<string>();
  const warn = (warning: string): void => void warnings.add(warning);
  const older = readGlue1(site, entries, warn);
  const ads = older.length > 0 ? older : readGlue2(site, entries, warn);
  if (ads.length === 0) warn("it publishes no queue");
  const published = readPublished(entries);
  const marked = ads.map((ad) => ({
    ...ad,
    attributes: { ...ad.attributes, DroverSite: site, DroverStale: published.stale !== null },
  }));
  return { ...published, ads: marked, warnings: [...warnings] };
}
