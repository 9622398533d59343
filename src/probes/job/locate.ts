// Which of the broker's sites a service is, whether jobs can get there, and which flavours it publishes.

import { didYouMean } from "../../base/text.ts";
import type { MatchAnswer } from "../../contracts/broker.ts";
import { MPI_FLAVOURS } from "../../contracts/job-spec.ts";
import { specOf } from "./description.ts";
import type { ProbeBroker } from "./probe-broker.ts";
import { flavourNames, type JobProbeRequest, type Target } from "./request.ts";

export interface OutOfReach {
  readonly why: string;
  /** The broker has only just started, and may yet learn of it. */
  readonly isEarly: boolean;
}

type Place = Pick<MatchAnswer["rejected"][number], "id" | "site" | "queue">;

const ANY_JOB = 'Executable = "/bin/true"; IgnoreProbes = true;';
const NOT_READ = "it has not been read yet";

export async function locate(broker: ProbeBroker, request: JobProbeRequest): Promise<Target | OutOfReach> {
  const answer = await broker.match(specOf(ANY_JOB));
  const all: Place[] = [...answer.matches, ...answer.rejected];
  const site = request.site ?? all.find((place) => isOfHost(place, request.host))?.site ?? request.host ?? "";
  const ofSite = all.filter((place) => place.site === site);
  const why = whyClosed(answer, site);
  if (why !== undefined) return { why, isEarly: why === NOT_READ };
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
  const known = request.flavours?.length ? flavourNames(request.flavours) : await publishedFlavours(broker, places);
  return {
    site,
    host: (ofHost.length === 0 && request.site !== undefined ? request.host : undefined) ?? hostOf(first) ?? site,
    queueIds: offered.length < ofSite.length ? [...new Set(places.map(({ id }) => id))] : undefined,
    flavours: known.length > 0 ? known : [...MPI_FLAVOURS],
    areFlavoursKnown: known.length > 0,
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

/** A site that is put aside comes back by itself, so the job waits for that. */
function whyClosed({ rejected, warnings }: MatchAnswer, site: string): string | undefined {
  const failures = rejected.flatMap((place) => (place.site === site ? place.failed : []));
  const remarks = [`${site} offers no queue: `, `${site} matches, but takes no job: `].flatMap((start) =>
    warnings.flatMap((warning) => (warning.startsWith(start) ? warning.slice(start.length) : [])),
  );
  const why = failures.find(({ clause }) => clause === "the site to take it")?.because ?? remarks[0];
  return why?.startsWith("put aside") ? undefined : why;
}

function unknownSite(
  { warnings }: MatchAnswer,
  { site, host = "" }: JobProbeRequest,
  all: readonly Place[],
): OutOfReach {
  const sites = all.map((place) => place.site);
  if (site !== undefined) return { why: `it is not among its sites${didYouMean(site, sites)}`, isEarly: false };
  const hint = didYouMean(host, [...all.flatMap((place) => hostOf(place) ?? []), ...sites]);
  const unread = warnings.filter((warning) => warning.includes(" offers no queue: "));
  return {
    why: [`none of its sites has a queue on that host${hint}`, ...unread.slice(0, 3)].join("; "),
    isEarly: unread.some((warning) => warning.endsWith(NOT_READ)),
  };
}

async function publishedFlavours(broker: ProbeBroker, places: readonly Place[]): Promise<string[]> {
  const tagOf = (flavour: string): string => `"${flavour.toUpperCase()}"`;
  const { matches, rejected } = await broker.match(specOf(`${ANY_JOB} Tags = {${MPI_FLAVOURS.map(tagOf).join()}};`));
  const isOurs = (found: Place): boolean => places.some(({ id, site }) => id === found.id && site === found.site);
  if (matches.some(isOurs)) return [...MPI_FLAVOURS];
  const lacks = rejected.filter(isOurs).map(({ failed }) => failed.map(({ clause }) => clause).join());
  // Nothing is told of the tags of a site that is put aside.
  const told = lacks.filter((clauses) => clauses !== "the site to take it");
  return MPI_FLAVOURS.filter((flavour) => told.some((clauses) => !clauses.includes(tagOf(flavour))));
}
