// How a job's CPUs can be divided among sites, and how many a queue can give at once.

import type { Resources } from "../../contracts/job-spec.ts";
import { type AdView, KEYS } from "../matching/ad-view.ts";

const FREE_HOSTS = "droverfreenodes";

/** What is never split: a rank's CPUs, or a host's if the job says how many it takes on each. */
export function grainOf({ cpus, hosts, cpusAHost, cpusARank = 1 }: Resources): number {
  return cpusAHost ?? (hosts === null ? cpusARank : Math.ceil(cpus / cpusARank / hosts) * cpusARank);
}

export function resourcesOfPart(whole: Resources, cpus: number): Resources {
  const hosts = whole.hosts === null ? null : Math.ceil(cpus / grainOf(whole));
  return { ...whole, cpus, hosts };
}

/** The CPUs that a part could get now, or if the queue were idle. None where it does not say how many that is. */
export function roomFor(resources: Resources, ad: AdView, when: "now" | "idle"): number {
  const grain = grainOf(resources);
  const hostSize = ad.limit(KEYS.cpusAHost);
  const takesHosts = resources.hosts !== null || resources.cpusAHost !== null;
  const onEach = takesHosts ? grain : hostSize && hostSize - (hostSize % grain);
  const needsIdleHosts = resources.wholeNodes || (takesHosts && grain === hostSize);
  const hostLimits = [
    ad.limit(KEYS.maxHosts),
    ad.figure(KEYS.usableHosts),
    needsIdleHosts && when === "now" ? ad.figure(FREE_HOSTS) : undefined,
  ];
  const limits = [
    ad.figure(when === "now" ? KEYS.freeCpus : KEYS.cpus) ?? 0,
    ad.limit(KEYS.maxCpus),
    ad.figure(KEYS.usableCpus),
    ...hostLimits.map((hosts) => (hosts === undefined || onEach === undefined ? undefined : hosts * onEach)),
  ];
  const most = Math.min(...limits.filter((limit) => limit !== undefined));
  return Math.min(resources.cpus, most - (most % grain));
}

/** Each takes all that it has room for, in their order, so that few ranks are far from the others. */
export function divide(cpus: number, rooms: readonly number[]): number[] {
  let left = cpus;
  return rooms.map((room) => {
    const share = Math.min(room, left);
    left -= share;
    return share;
  });
}
