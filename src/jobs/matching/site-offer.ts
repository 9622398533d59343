// One site's candidates, with the jobs that were just sent there counted in. A site's figures are seconds or minutes
// old, so without that every job of a burst would go to the queue that looked free.

import type { Resources } from "../../contracts/job-spec.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import { figureOf, type QueueAd } from "../../info/glue/queue-ad.ts";
import { type Candidate, type Offer, offerOf } from "./candidate.ts";

interface Sent {
  readonly id: string;
  readonly pool: string;
  readonly slots: number;
  readonly slotSeconds: number;
  /** When the site is taken to have it, on the monotonic clock. */
  readonly due: number;
}

interface Load {
  jobs: number;
  slots: number;
  slotSeconds: number;
}

/** How much older than its reading a site's data may be. */
const LAG_MS: Readonly<Record<KnownSite["source"], number>> = {
  self: 2000,
  direct: 2000,
  head: 15_000,
  ldap: 120_000,
  ldif: 120_000,
};
/** The jobs of a burst are submitted one after another. */
const SUBMIT_MS = 100;
const USUAL_RUN_SECONDS = 3600;
const NO_LOAD: Readonly<Load> = { jobs: 0, slots: 0, slotSeconds: 0 };

export class SiteOffer {
  offer: Offer;
  private sent: Sent[] = [];
  private readonly ofQueue = new Map<string, Load>();
  private readonly ofPool = new Map<string, Load>();

  constructor(public site: KnownSite) {
    this.offer = offerOf(site);
  }

  /** `readAt` is when the site was read, on the monotonic clock. */
  refresh(site: KnownSite, readAt: number): void {
    const before = this.site;
    this.site = site;
    if (site.ads === before.ads) return;
    this.offer = offerOf(site);
    const arrived = newJobs(before.ads, site.ads);
    const isIncluded = ({ id, due }: Sent): boolean => {
      const unclaimed = arrived.get(id) ?? 0;
      arrived.set(id, unclaimed - 1);
      return unclaimed > 0 || readAt - LAG_MS[site.source] > due;
    };
    const unseen = this.sent.filter((job) => !isIncluded(job));
    this.keepOnly(unseen);
    this.adjust(() => unseen.length > 0);
  }

  /** Gives what takes the job out again. */
  count(candidate: Candidate, resources: Resources, now: number): () => void {
    const ad = this.site.ads[candidate.ad.row];
    if (ad === undefined) return () => {};
    const slots = slotsOf(resources, ad);
    const limit = (figureOf(ad.attributes, "GlueCEPolicyMaxWallClockTime") || Number.POSITIVE_INFINITY) * 60;
    const seconds = resources.wallSeconds ?? Math.min(USUAL_RUN_SECONDS, limit);
    const due = Math.max(now, this.sent.at(-1)?.due ?? now) + SUBMIT_MS;
    const job = { id: ad.id, pool: ad.pool, slots, slotSeconds: slots * seconds, due };
    const isAffected = ({ id, pool }: QueueAd): boolean => id === ad.id || pool === ad.pool;
    this.add(job);
    this.adjust(isAffected);
    return () => {
      this.keepOnly(this.sent.filter((other) => other !== job));
      this.adjust(isAffected);
    };
  }

  /** The share of an ad's free CPUs that those jobs leave. */
  freeShare({ pool, attributes }: QueueAd): number {
    const { slots } = this.ofPool.get(pool) ?? NO_LOAD;
    return slots === 0 ? 1 : Math.max(0, 1 - slots / (figureOf(attributes, "GlueCEStateFreeCPUs") ?? 0));
  }

  /** In seconds: the wait that a candidate publishes, if any, and what those jobs add to it. */
  waitAt({ ad: { row } }: Candidate): { published: number; added: number } {
    const ad = this.site.ads[row];
    if (ad === undefined) return { published: 0, added: 0 };
    return { published: figureOf(ad.attributes, "GlueCEStateEstimatedResponseTime") ?? 0, added: this.delayOf(ad) };
  }

  /** As a site reckons it: the turns that the next job must wait, each as long as a job. */
  private delayOf({ pool, attributes }: QueueAd): number {
    const { slots, slotSeconds } = this.ofPool.get(pool) ?? NO_LOAD;
    const figure = (name: string): number => figureOf(attributes, name) ?? 0;
    const size = figure("DroverUsableSlots") || figure("GlueCEInfoTotalCPUs") || 1;
    const beyond = Math.max(0, slots + 1 - figure("GlueCEStateFreeCPUs"));
    return slots === 0 ? 0 : Math.ceil((beyond / size) * (slotSeconds / slots));
  }

  private keepOnly(jobs: readonly Sent[]): void {
    this.sent = [];
    this.ofQueue.clear();
    this.ofPool.clear();
    for (const job of jobs) this.add(job);
  }

  private add(job: Sent): void {
    this.sent.push(job);
    for (const [loads, key] of [
      [this.ofQueue, job.id],
      [this.ofPool, job.pool],
    ] as const) {
      const { jobs, slots, slotSeconds } = loads.get(key) ?? NO_LOAD;
      loads.set(key, { jobs: jobs + 1, slots: slots + job.slots, slotSeconds: slotSeconds + job.slotSeconds });
    }
  }

  private adjust(isAffected: (ad: QueueAd) => boolean): void {
    const { table, candidates } = this.offer;
    for (const [row, ad] of this.site.ads.entries()) {
      const candidate = candidates[row];
      if (candidate === undefined || !isAffected(ad)) continue;
      for (const [names, change] of this.changesOf(ad)) {
        for (const name of names) {
          const value = figureOf(ad.attributes, name);
          if (value !== null) table.set(candidate.ad, name, change(value));
        }
      }
    }
  }

  /** Queues that share hardware share its CPUs, while each counts its own jobs. */
  private changesOf(ad: QueueAd): [names: string[], change: (published: number) => number][] {
    const { jobs } = this.ofQueue.get(ad.id) ?? NO_LOAD;
    const { slots } = this.ofPool.get(ad.pool) ?? NO_LOAD;
    const figure = (name: string): number => figureOf(ad.attributes, name) ?? 0;
    const free = figure("GlueCEStateFreeCPUs");
    const waiting = slots === 0 ? 0 : Math.ceil((jobs * Math.max(0, slots - free)) / slots);
    const delay = this.delayOf(ad);
    const share = this.freeShare(ad);
    return [
      [
        ["GlueCEStateFreeCPUs", "GlueCEStateFreeJobSlots", "GLUE2ComputingShareFreeSlots"],
        (n) => Math.max(0, n - slots),
      ],
      [["GlueCEStateTotalJobs", "GLUE2ComputingShareTotalJobs"], (n) => n + jobs],
      [["GlueCEStateRunningJobs", "GLUE2ComputingShareRunningJobs"], (n) => n + jobs - waiting],
      [["GlueCEStateWaitingJobs", "GLUE2ComputingShareWaitingJobs"], (n) => n + waiting],
      [["GlueCEStateEstimatedResponseTime", "GLUE2ComputingShareEstimatedAverageWaitingTime"], (n) => n + delay],
      [["DroverFreeNodes", "DroverIdleBogomips"], (n) => Math.floor(n * share)],
    ];
  }
}

function slotsOf({ cpus, hosts, cpusAHost, wholeNodes }: Resources, { attributes }: QueueAd): number {
  const size = figureOf(attributes, "GlueHostArchitectureSMPSize");
  if (!wholeNodes || !size) return cpus;
  return (hosts ?? Math.ceil(cpus / (cpusAHost ?? size))) * size;
}

/** By how many jobs each queue has grown. */
function newJobs(before: readonly QueueAd[], after: readonly QueueAd[]): Map<string, number> {
  const totals = (ads: readonly QueueAd[]) =>
    new Map(ads.map(({ id, attributes }) => [id, figureOf(attributes, "GlueCEStateTotalJobs") ?? Number.NaN]));
  const earlier = totals(before);
  return new Map([...totals(after)].map(([id, total]) => [id, total - (earlier.get(id) ?? total)]));
}
