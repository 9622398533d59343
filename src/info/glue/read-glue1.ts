// Another site's GLUE 1.3 as ads: each queue joined to its cluster's sub-clusters.

import type { Entry } from "../ldif/entry.ts";
import { withVerdicts } from "../verdicts/attributes.ts";
import { verdictsIn } from "../verdicts/published.ts";
import { adLimit } from "./ad-limit.ts";
import { firstOf, identified, indexBy, keysOf, targetsOf } from "./entry-index.ts";
import { attributesOf, type QueueAd } from "./queue-ad.ts";

export function readGlue1(site: string, entries: readonly Entry[], warn: (warning: string) => void): QueueAd[] {
  const subClusters = identified(entries, "GlueSubCluster", "GlueSubClusterUniqueID", warn).map(([, entry]) => entry);
  const subClustersOf = indexBy(subClusters, "GlueSubCluster", (entry) =>
    targetsOf(entry, "GlueChunkKey", "GlueClusterUniqueID"),
  );
  const clustersNamed = indexBy(entries, "GlueCluster", (entry) => keysOf(entry, "GlueClusterUniqueID"));
  const clustersServing = indexBy(entries, "GlueCluster", (entry) => [
    ...keysOf(entry, "GlueClusterService"),
    ...targetsOf(entry, "GlueForeignKey", "GlueCEUniqueID"),
  ]);

  const counted = adLimit();
  return identified(entries, "GlueCE", "GlueCEUniqueID", warn).flatMap(([id, element]): QueueAd[] => {
    const [named] = targetsOf(element, "GlueForeignKey", "GlueClusterUniqueID");
    const clusterId = named ?? firstOf(clustersServing(id)[0], "GlueClusterUniqueID");
    const [cluster] = clustersNamed(clusterId);
    const [siteId = site] = cluster ? targetsOf(cluster, "GlueForeignKey", "GlueSiteUniqueID") : [];
    const ofQueue = { GlueSiteUniqueID: siteId, ...attributesOf(element) };
    const ad = { site, id, queue: firstOf(element, "GlueCEName") ?? id, pool: clusterId ?? id };
    const verdicts = verdictsIn(element, "GlueCECapability", warn);
    const finished = (whole: QueueAd): QueueAd => counted(withVerdicts(whole, verdicts));

    const hardware = subClustersOf(clusterId);
    if (hardware.length === 0) {
      warn(clusterId ? `${id}: its cluster ${clusterId} has no sub-cluster` : `${id} names no cluster`);
      return [finished({ ...ad, subCluster: null, attributes: ofQueue })];
    }
    return hardware.map((subCluster) =>
      finished({
        ...ad,
        subCluster: firstOf(subCluster, "GlueSubClusterName") ?? firstOf(subCluster, "GlueSubClusterUniqueID") ?? null,
        attributes: { ...attributesOf(subCluster), ...ofQueue },
      }),
    );
  });
}
