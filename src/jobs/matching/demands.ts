// What the broker asks of a candidate on a job's behalf, beside the job's own Requirements.
// A limit that a site does not publish is no limit. Only GPUs must be published to count.

import { oneLine, plural } from "../../base/text.ts";
import { formatDuration, formatSize } from "../../base/units.ts";
import type { JobSpec, Resources } from "../../contracts/job-spec.ts";
import { flavourOfTag, MPI_TITLES } from "../../contracts/mpi-tags.ts";
import { type AdView, KEYS } from "./ad-view.ts";
import { isOfModel } from "./gpu-model.ts";
import { admits } from "./vo-access.ts";

export interface Demand {
  /** What the job needs, worded to follow "needs". */
  readonly clause: string;
  /** All that decides whether it is met. */
  readonly keys: readonly string[];
  /** It is met by any ad without this attribute. */
  readonly limit?: string;
  /** Undefined where it is met. */
  refusal(ad: AdView): string | undefined;
}

const MIB = 2 ** 20;
const SHOWN_RULES = 200;

/** at-once: for a start that is never queued. */
export type Use = "queue" | "at-once";

export function demandsOf(spec: JobSpec, use: Use = "queue"): Demand[] {
  const { resources } = spec;
  const all = [
    IN_PRODUCTION,
    resources.namesQueue ? undefined : USUAL_QUEUE,
    use === "at-once" ? undefined : NOT_OVERTAKING,
    access(spec),
    ...cpus(resources.cpus),
    ...geometry(resources),
    wallTime(resources),
    memory(resources),
    gpus(resources),
    flavour(spec),
    ...(use === "queue" ? ROOM : []),
  ];
  return all.filter((demand) => demand !== undefined);
}

const IN_PRODUCTION: Demand = {
  clause: "a queue in production",
  keys: [KEYS.status],
  refusal(ad) {
    const status = ad.text(KEYS.status) ?? "Production";
    return status.toLowerCase() === "production"
      ? undefined
      : `this one is ${oneLine(status, 50) || "in no known state"}`;
  },
};

const USUAL_QUEUE: Demand = {
  clause: "one of the site's usual partitions",
  keys: [KEYS.onRequest, KEYS.overtakes],
  limit: KEYS.onRequest,
  refusal: (ad) =>
    ad.value(KEYS.onRequest) === true && ad.value(KEYS.overtakes) !== true
      ? "this one is only for jobs that name it in QueueName"
      : undefined,
};

const NOT_OVERTAKING: Demand = {
  clause: "a queue in which jobs may wait",
  keys: [KEYS.overtakes],
  limit: KEYS.overtakes,
  refusal: (ad) =>
    ad.value(KEYS.overtakes) === true ? "this one is only for interactive jobs that start at once" : undefined,
};

const ROOM = [room("jobs", KEYS.jobs, KEYS.maxJobs), room("waiting jobs", KEYS.waitingJobs, KEYS.maxWaitingJobs)];

/** A partition that admits only some accounts publishes them as its VOs, so the job's account counts too. */
function access({ vo, resources: { account }, atSites = [] }: JobSpec): Demand {
  const names = [vo, account, ...atSites.map((there) => there.account ?? null)].filter((name) => name !== null);
  return {
    clause: vo === null ? "access without a VirtualOrganisation" : `access for the VO ${oneLine(vo)}`,
    keys: [KEYS.access],
    refusal(ad) {
      const rules = ad.texts(KEYS.access) ?? [];
      if ((names.length === 0 ? [""] : names).some((name) => admits(rules, name))) return undefined;
      return `the access rules are ${oneLine(rules.join(", "), SHOWN_RULES)}`;
    },
  };
}

function cpus(wanted: number): Demand[] {
  return [
    {
      clause: plural(wanted, "CPU"),
      keys: [KEYS.cpus, KEYS.usableCpus],
      refusal: (ad) => shortage(wanted, ad.figure(KEYS.cpus), ad.figure(KEYS.usableCpus)),
    },
    {
      clause: `${plural(wanted, "CPU")} in one job`,
      keys: [KEYS.maxCpus],
      refusal: (ad) => beyond(wanted, ad.limit(KEYS.maxCpus), (most) => `the limit is ${most}`),
    },
  ];
}

function shortage(wanted: number, total: number | undefined, usable: number | undefined): string | undefined {
  const unusable = (some: number): string => `only ${some} of ${total ?? "them"} are healthy and in service`;
  return beyond(wanted, total, (all) => `the queue has ${all}`) ?? beyond(wanted, usable, unusable);
}

function beyond(wanted: number, most: number | undefined, words: (most: number) => string): string | undefined {
  return most !== undefined && wanted > most ? words(most) : undefined;
}

function geometry({ cpus, hosts, cpusAHost, cpusARank = 1 }: Resources): Demand[] {
  const onEach = cpusAHost ?? Math.max(cpusARank, Math.ceil(cpus / (hosts ?? cpus)));
  const size: Demand = {
    clause: `${plural(onEach, "CPU")} on a host`,
    keys: [KEYS.cpusAHost],
    refusal: (ad) => beyond(onEach, ad.limit(KEYS.cpusAHost), (most) => `the hosts have ${most}`),
  };
  const count = hosts ?? (cpusAHost === null ? undefined : Math.ceil(cpus / cpusAHost));
  if (count === undefined) return [hostLimit(cpus), ...(cpusARank > 1 ? [size] : [])];
  const number: Demand = {
    clause: plural(count, "host"),
    keys: [KEYS.hosts, KEYS.usableHosts, KEYS.maxHosts],
    refusal: (ad) =>
      shortage(count, ad.figure(KEYS.hosts), ad.figure(KEYS.usableHosts)) ??
      beyond(count, ad.limit(KEYS.maxHosts), (most) => `the limit is ${most}`),
  };
  return [size, number];
}

/** For a job that leaves its hosts to the batch system. */
function hostLimit(cpus: number): Demand {
  return {
    clause: `enough hosts for ${plural(cpus, "CPU")}`,
    keys: [KEYS.maxHosts, KEYS.cpusAHost],
    refusal(ad) {
      const [hosts, each] = [ad.limit(KEYS.maxHosts), ad.limit(KEYS.cpusAHost)];
      if (hosts === undefined || each === undefined || cpus <= hosts * each) return undefined;
      return `the limit is ${plural(hosts, "host")} of ${plural(each, "CPU")}`;
    },
  };
}

function wallTime({ wallSeconds }: Resources): Demand | undefined {
  if (wallSeconds === null) return undefined;
  return {
    clause: `${formatDuration(wallSeconds * 1000)} of wall time`,
    keys: [KEYS.maxSeconds, KEYS.maxMinutes],
    refusal(ad) {
      const minutes = ad.limit(KEYS.maxMinutes);
      const seconds = ad.limit(KEYS.maxSeconds) ?? (minutes && minutes * 60);
      return beyond(wallSeconds, seconds, (most) => `the limit is ${formatDuration(most * 1000)}`);
    },
  };
}

function memory({ memoryBytes }: Resources): Demand | undefined {
  if (memoryBytes === null) return undefined;
  return {
    clause: `${formatSize(memoryBytes)} of memory on a host`,
    keys: [KEYS.mebibytes],
    refusal: (ad) =>
      beyond(memoryBytes / MIB, ad.limit(KEYS.mebibytes), (most) => `the hosts have ${formatSize(most * MIB)}`),
  };
}

function gpus({ gpus: wanted, gpuModel }: Resources): Demand | undefined {
  if (wanted === 0) return undefined;
  return {
    clause: `${plural(wanted, gpuModel === null ? "GPU" : `${gpuModel} GPU`)} on a host`,
    keys: [KEYS.gpus, KEYS.gpuModel],
    refusal(ad) {
      const count = ad.figure(KEYS.gpus) ?? 0;
      if (count < wanted) return count === 0 ? "the queue publishes none" : `the hosts have ${count}`;
      const model = ad.text(KEYS.gpuModel);
      if (gpuModel === null || model === undefined || isOfModel(model, gpuModel)) return undefined;
      return `they are ${oneLine(model, 100)}`;
    },
  };
}

function flavour({ payload, atSites = [] }: JobSpec): Demand | undefined {
  const { launch } = payload;
  // Nobody knows what a job's own setup or launcher provides.
  const bringsMpi = [payload, ...atSites].some(({ setup, launcher }) => Boolean(setup?.length || launcher));
  if (launch === "once" || bringsMpi) return undefined;
  return {
    clause: launch === "mpi" ? "an MPI" : MPI_TITLES[launch],
    keys: [KEYS.tags, KEYS.source],
    refusal(ad) {
      const found = ad.texts(KEYS.tags)?.filter((name) => flavourOfTag(name) !== undefined);
      if (found === undefined || found.some((name) => launch === "mpi" || flavourOfTag(name) === launch))
        return undefined;
      if (found.length > 0) return `the queue publishes only ${oneLine(found.join(", "), SHOWN_RULES)}`;
      const source = ad.text(KEYS.source);
      // Nobody has looked at the compute nodes of a site that is reached directly.
      if (source === "direct") return undefined;
      const hint = source === "head" || source === "self" ? ", which a head learns from its agents or info.mpi" : "";
      return `the queue publishes no MPI${hint}`;
    },
  };
}

function room(what: string, countKey: string, limitKey: string): Demand {
  return {
    clause: `room for more ${what}`,
    keys: [countKey, limitKey],
    limit: limitKey,
    refusal: (ad) =>
      beyond((ad.figure(countKey) ?? 0) + 1, ad.limit(limitKey), (most) => `the queue is at its limit of ${most}`),
  };
}
