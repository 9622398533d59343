// A site's ads, added up for people.

import type { ProbeVerdict } from "../../contracts/probe-verdict.ts";
import { worstStatus } from "../../contracts/probes.ts";
import type { SiteGlance, SiteModel } from "../../contracts/site-model.ts";
import { attributeOf, figureOf, type QueueAd } from "./queue-ad.ts";

export type SiteFigures = Pick<
  SiteGlance,
  "slots" | "freeSlots" | "runningJobs" | "waitingJobs" | "mpi" | "probes" | "queues"
>;

const MPI_FLAVOUR = /^(OPENMPI|MPICH2?|MVAPICH2?|INTELMPI|LAM)(?:-|$)/;

/** Give the model where there is one: ads alone do not say whether two queues have the same nodes. */
export function figuresOf(ads: readonly QueueAd[], model?: SiteModel): SiteFigures {
  const byQueue = new Map<string, [QueueAd, ...QueueAd[]]>();
  for (const ad of ads) byQueue.set(ad.id, [ad, ...(byQueue.get(ad.id) ?? [])]);
  const queues = [...byQueue.values()].map((ofQueue) => {
    const [{ id, queue, attributes }] = ofQueue;
    const minutes = figureOf(attributes, "GlueCEPolicyMaxWallClockTime");
    return {
      id,
      name: queue,
      status: String(attributeOf(attributes, "GlueCEStateStatus") ?? "unknown").toLowerCase(),
      slots: overPools(ofQueue, "GlueCEInfoTotalCPUs"),
      freeSlots: overPools(ofQueue, "GlueCEStateFreeCPUs"),
      runningJobs: figureOf(attributes, "GlueCEStateRunningJobs"),
      waitingJobs: figureOf(attributes, "GlueCEStateWaitingJobs"),
      maxWallSeconds: minutes ? minutes * 60 : null,
    };
  });
  const tags = [
    ...ads.flatMap(({ attributes }) => attributeOf(attributes, "GlueHostApplicationSoftwareRunTimeEnvironment") ?? []),
    ...(model?.subClusters.flatMap((subCluster) => subCluster.tags) ?? []),
  ];
  return {
    slots: model ? sum(model.subClusters.map(({ slots }) => slots)) : overPools(ads, "GlueCEInfoTotalCPUs"),
    freeSlots: model ? sum(model.subClusters.map(({ freeSlots }) => freeSlots)) : overPools(ads, "GlueCEStateFreeCPUs"),
    runningJobs: sum(queues.map(({ runningJobs }) => runningJobs)),
    waitingJobs: sum(queues.map(({ waitingJobs }) => waitingJobs)),
    mpi: [...new Set(tags.flatMap((tag) => MPI_FLAVOUR.exec(String(tag))?.[1] ?? []))].sort(),
    ...probesOf(ads),
    queues,
  };
}

function probesOf(ads: readonly QueueAd[]): Pick<SiteGlance, "probes"> {
  const worst = new Map<string, ProbeVerdict>();
  for (const verdict of ads.flatMap(({ probes = [] }) => probes)) {
    const subject = `${verdict.probe} ${verdict.flavour}`;
    const known = worst.get(subject)?.status;
    if (known === undefined || worstStatus([known, verdict.status]) !== known) worst.set(subject, verdict);
  }
  return worst.size === 0 ? {} : { probes: [...worst.values()] };
}

/** Each pool counts once, with the most that any queue has of it. */
function overPools(ads: readonly QueueAd[], name: string): number | null {
  const most = new Map<string, number>();
  for (const { pool, attributes } of ads) {
    const figure = figureOf(attributes, name);
    if (figure !== null) most.set(pool, Math.max(figure, most.get(pool) ?? 0));
  }
  return sum([...most.values()]);
}

/** Of those that are known; null if none is. */
function sum(values: readonly (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length === 0 ? null : known.reduce((total, value) => total + value, 0);
}
