// Which of the broker's sites a service is, whether jobs can get there, and which flavours it publishes.

import { didYouMean } from "../../base/text.ts";
import { formatValue } from "../../classad/index.ts";
import type { MatchAnswer } from "../../contracts/broker.ts";
import { describeJob, specOf } from "./description.ts";
import { chooseFlavours, type Places } from "./flavours.ts";
import type { ProbeBroker } from "./probe-broker.ts";
import type { JobProbeRequest, Target } from "./request.ts";

export interface OutOfReach {
  readonly why: string;
  /** The broker has only just started, and may yet learn of it. */
  readonly isEarly: boolean;
}

type Place = Pick<MatchAnswer["rejected"][number], "id" | "site" | "queue" | "subCluster">;

const ANY_JOB = 'Executable = "/bin/true"; IgnoreProbes = true;';

export async function locate(broker: ProbeBroker, request: JobProbeRequest): Promise<Target | OutOfReach> {
  const answer = await broker.match(specOf(ANY_JOB));
  const all: Place[] = [...answer.matches, ...answer.rejected];
  const site = request.site ?? all.find((place) => isOfHost(place, request.host))?.site ?? request.host ?? "";
  const ofSite = all.filter((place) => place.site === site);
  // A site that is put aside comes back by itself, so the job waits for that.
  const closed = answer.closedSites?.find((each) => each.site === site && each.cause !== "aside");
  if (closed) return { why: closed.because, isEarly: closed.cause === "unread" };
  if (ofSite.length === 0) return unknownSite(answer, request, all);

  // A registry may know a site by another host than its queues do.
  const ofHost = ofSite.filter((place) => isOfHost(place, request.host));
  const offered = ofHost.length > 0 ? ofHost : ofSite;
  const places = offered.filter(({ queue }) => (request.queue ?? queue) === queue);
  const [first] = places;
  if (first === undefined) {
    const queues = offered.map(({ queue }) => queue);
    return { why: `it has no queue ${request.queue}${didYouMean(request.queue ?? "", queues)}`, isEarly: false };
  }
  const queueIds = offered.length < ofSite.length ? [...new Set(places.map(({ id }) => id))] : undefined;
  const bareJob = describeJob(request, { site, queueIds, flavours: [], areFlavoursKnown: false });
  return {
    site,
    host: (ofHost.length === 0 && request.site !== undefined ? request.host : undefined) ?? hostOf(first) ?? site,
    queueIds,
    ...(await chooseFlavours(request, askAbout(places, broker, answer, bareJob))),
  };
}

/** A queue's id is `HOST:PORT/NAME`. */
function hostOf({ id }: Place): string | undefined {
  return /^([^:/]+)[:/]/.exec(id)?.[1];
}

/** `host` may be a queue's whole id. */
function isOfHost(place: Place, host: string | undefined): boolean {
  return [hostOf(place), place.id].some((name) => name !== undefined && name.toLowerCase() === host?.toLowerCase());
}

function unknownSite(
  { closedSites = [] }: MatchAnswer,
  { site, host = "" }: JobProbeRequest,
  all: readonly Place[],
): OutOfReach {
  const sites = all.map((place) => place.site);
  if (site !== undefined) return { why: `it is not among its sites${didYouMean(site, sites)}`, isEarly: false };
  const hint = didYouMean(host, [...all.flatMap((place) => hostOf(place) ?? []), ...sites]);
  const silent = closedSites.filter(({ cause }) => cause === "unread" || cause === "empty");
  const remarks = silent.slice(0, 3).map(({ site: name, because }) => `${name} offers no queue: ${because}`);
  return {
    why: [`none of its sites has a queue on that host${hint}`, ...remarks].join("; "),
    isEarly: silent.some(({ cause }) => cause === "unread"),
  };
}

/** `plain` is the answer for ANY_JOB. A place that refuses that too, as for its VO, is known by one more clause failing. */
function askAbout(places: readonly Place[], broker: ProbeBroker, plain: MatchAnswer, bareJob: string): Places {
  const ours = new Set(places.map(keyOf));
  const before = failureCounts(plain);
  // Nothing is told of the tags of a site that is put aside.
  const isAside = plain.closedSites?.some(({ site }) => site === places[0]?.site);
  return {
    count: ours.size,
    async publishing(tag) {
      if (isAside) return [];
      const after = failureCounts(await broker.match(specOf(`${ANY_JOB} Tags = ${formatValue([tag])};`)));
      return [...ours].filter((key) => after.get(key) === before.get(key));
    },
    fitting: async () => (await broker.match(specOf(bareJob))).matches.map(keyOf).filter((key) => ours.has(key)),
  };
}

function failureCounts({ matches, rejected }: MatchAnswer): Map<string, number> {
  const counts = new Map(matches.map((place) => [keyOf(place), 0]));
  for (const place of rejected) counts.set(keyOf(place), place.failed.length);
  return counts;
}

function keyOf({ site, id, subCluster }: Place): string {
  return JSON.stringify([site, id, subCluster]);
}
