// One job that may span sites against offers: the sets whose free CPUs are enough, in the order of preference.

import type { Clock } from "../../base/clock.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { MatchedSet } from "../../contracts/broker.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import type { Link } from "../../contracts/links.ts";
import { flavourOfTag } from "../../contracts/mpi-tags.ts";
import { KEYS } from "../matching/ad-view.ts";
import type { Candidate, Offer } from "../matching/candidate.ts";
import { JobMatch } from "../matching/job-match.ts";
import type { MonitorFunctions } from "../matching/monitor-functions.ts";
import type { TriedSet } from "../matching/placement.ts";
import { byPreference } from "../matching/preference.ts";
import { Network, type SetNetwork } from "./network.ts";
import { nameOfSet } from "./parts.ts";
import { type Ranked, SetRank } from "./set-rank.ts";
import { fewestSites, MOST_SITES, setsOfSize } from "./set-search.ts";
import { divide, grainOf, resourcesOfPart, roomFor } from "./shares.ts";

export interface Member {
  readonly site: string;
  readonly candidate: Candidate;
  readonly room: number;
  readonly roomIfIdle: number;
  readonly isStale: boolean;
  /** Its tags that name a version of an MPI that the job may use. */
  readonly builds: readonly string[];
}

export interface JudgedSet extends Ranked {
  /** The lead first. */
  readonly members: readonly Member[];
  readonly cpus: readonly number[];
  readonly network: SetNetwork;
  /** What speaks against it before its size and its Rank count. */
  readonly doubts: readonly string[];
  /** In these lists the lower goes first. */
  readonly standing: readonly number[];
}

export interface Sets {
  /** Best first. */
  readonly sets: readonly JudgedSet[];
  /** The queues that a part could use, whether or not they have room now. */
  readonly members: readonly Member[];
  /** Their free CPUs add up. */
  readonly hasRoom: boolean;
  /** Where there is no set. */
  readonly whyNone: string;
}

export interface Past {
  readonly triedSets: readonly TriedSet[];
  /** The site that has its checkpoint. */
  readonly resumesAt?: string;
  readonly isHopeful?: boolean;
}

/** Beyond the fewest sites that would do. */
const FURTHER_SIZES = 2;
const SEEDED_PAIRS = 500;
const SHOWN_SITES = 5;

export class SetMatch {
  private readonly rank: SetRank;
  private readonly ofPart: JobMatch;

  /** Here and below, InputError means that the job's own expressions are at fault. */
  constructor(
    private readonly spec: JobSpec,
    clock: Pick<Clock, "now">,
    functions: MonitorFunctions,
    private readonly past: Past,
  ) {
    this.rank = new SetRank(spec, clock, functions);
    const resources = resourcesOfPart(spec.resources, grainOf(spec.resources));
    const smallest = { ...spec, resources, requirements: this.rank.requirementsOfEach };
    this.ofPart = new JobMatch(smallest, clock, functions.table);
  }

  /** It stops at the first size that has a set without doubts, unless it is to list the next size too. */
  find(offers: readonly Offer[], links: readonly Link[], { isListing }: { isListing: boolean }): Sets {
    const wanted = this.spec.resources.cpus;
    const all = this.membersOf(offers);
    const members = all.filter(({ room }) => room > 0);
    const fewest = fewestSites(members, wanted);
    if (fewest === undefined) return { sets: [], members: all, hasRoom: false, whyNone: this.whyTooFew(all) };

    const network = new Network(links);
    const roomiest = new Map(members.toReversed().map((member) => [member.site.toLowerCase(), member]));
    const pairs = network
      .fastestPairs(SEEDED_PAIRS, (site) => roomiest.has(site))
      .map((sites) => sites.flatMap((site) => roomiest.get(site) ?? []));
    const judge = (set: readonly Member[]): JudgedSet => this.judge(set, network);
    const sets: JudgedSet[] = [];
    const refusals = new Set<string>();
    const isAllowed = (set: JudgedSet): boolean => {
      const refusal = this.refusalOf(set);
      if (refusal !== undefined && refusals.size < SHOWN_SITES) refusals.add(refusal);
      return refusal === undefined;
    };
    for (let size = fewest; size <= Math.min(fewest + FURTHER_SIZES, MOST_SITES); size++) {
      const hadOne = sets.some(({ doubts }) => doubts.length === 0);
      sets.push(...setsOfSize({ members, wanted, pairs, judge, compare }, size).filter(isAllowed));
      if (isListing ? hadOne : sets.some(({ doubts }) => doubts.length === 0)) break;
    }
    const whyNone = `no set of sites will do: ${[...refusals].join("; ")}`;
    return { sets: sets.sort(compare), members: all, hasRoom: true, whyNone };
  }

  /** Of each site its best queue with room and its roomiest, with the most room first. */
  private membersOf(offers: readonly Offer[]): Member[] {
    const { spec, ofPart } = this;
    const matches = offers
      .flatMap((offer) => ofPart.matches(offer))
      .filter(({ candidate }) => !this.hasRefused(candidate));
    const bySite = new Map<string, Member[]>();
    for (const { candidate } of byPreference(matches, { spec, tried: [], job: ofPart })) {
      const member = this.memberOf(candidate);
      const [best] = bySite.get(member.site) ?? [];
      const most = bySite.get(member.site)?.at(-1)?.room ?? -1;
      if (member.room > most) bySite.set(member.site, best?.room ? [best, member] : [member]);
    }
    return [...bySite.values()].flat().sort((one, other) => other.room - one.room);
  }

  private memberOf(candidate: Candidate): Member {
    const { resources, payload } = this.spec;
    const ad = this.ofPart.view(candidate);
    const isUsed = (tag: string): boolean => {
      const flavour = flavourOfTag(tag);
      return flavour !== undefined && [flavour, "mpi"].includes(payload.launch) && /-\d/.test(tag);
    };
    // What a job's own setup provides is not published.
    const builds = payload.setup?.length ? [] : (ad.texts(KEYS.tags) ?? []).filter(isUsed);
    const isStale = ad.value(KEYS.stale) === true;
    const roomIfIdle = roomFor(resources, ad, "idle");
    const room = this.past.isHopeful && ad.text(KEYS.source) !== "direct" ? roomIfIdle : roomFor(resources, ad, "now");
    return { site: candidate.site, candidate, room, roomIfIdle, isStale, builds };
  }

  private hasRefused({ site, queue }: Candidate): boolean {
    const parts = this.past.triedSets.flatMap((tried) => tried.parts).filter((part) => part.site === site);
    return parts.some(({ refusedBy, ...part }) => refusedBy === "site" || (refusedBy && part.queue === queue));
  }

  private judge(members: readonly Member[], links: Network): JudgedSet {
    const { triedSets, resumesAt } = this.past;
    const sites = members.map(({ site }) => site);
    const cpus = divide(
      this.spec.resources.cpus,
      members.map(({ room }) => room),
    );
    const network = links.of(sites);
    const faults = triedSets.flatMap(({ parts }) =>
      parts.filter((part) => part.isAtFault && sites.includes(part.site)),
    );
    const published = members.filter(({ builds }) => builds.length > 0);
    const isEverywhere = (build: string): boolean => published.every(({ builds }) => builds.includes(build));
    const reasons = [
      resumesAt !== undefined && !sites.includes(resumesAt) && `its checkpoint is at ${resumesAt}`,
      network.hasFailedLink && "a link between them has failed",
      published[0]?.builds.some(isEverywhere) === false && "they publish no MPI in the same version",
      faults.length > 0 && "the job has failed there",
      members.some(({ isStale }) => isStale) && "its data is stale",
    ];
    const candidates = members.map(({ candidate }) => candidate);
    return {
      members,
      cpus,
      network,
      ...this.rank.of(candidates, cpus),
      doubts: reasons.filter((reason) => reason !== false),
      standing: [...reasons.slice(0, 3).map((reason) => Number(reason !== false)), faults.length, Number(!!reasons[4])],
    };
  }

  private refusalOf({ members }: JudgedSet): string | undefined {
    const isAmong = ({ site, queue }: TriedSet["parts"][number]): boolean =>
      members.some(({ candidate }) => candidate.site === site && candidate.queue === queue);
    const isRepeated = ({ parts, isUnfit }: TriedSet): boolean => {
      const named = parts.filter(({ isAtFault }) => isAtFault);
      return isUnfit && members.length > 1 && (named.length > 0 ? named : parts).every(isAmong);
    };
    const unfit = this.past.triedSets.find(isRepeated);
    if (unfit) return `${nameOfSet(unfit.parts)}: ${unfit.reason}`;
    const clause = this.rank.failedClause(members.map(({ candidate }) => candidate));
    return clause === undefined ? undefined : `${nameOfSet(members)} fails ${clause}`;
  }

  private whyTooFew(members: readonly Member[]): string {
    const wanted = plural(this.spec.resources.cpus, "free CPU");
    const sites = members.filter((member, index) => members.findIndex(({ site }) => site === member.site) === index);
    if (sites.length === 0) return "no queue matches even a part of the job";
    const rooms = sites.slice(0, SHOWN_SITES).map(({ site, room }) => `${site} has ${room}`);
    const more =
      sites.length > SHOWN_SITES ? `, and ${plural(sites.length - SHOWN_SITES, "other site")} no more each` : "";
    const limit = sites.length > MOST_SITES ? ` (a set has up to ${MOST_SITES} sites)` : "";
    return oneLine(`no set of sites has ${wanted} for it: ${rooms.join(", ")}${more}${limit}`);
  }
}

function compare(one: JudgedSet, other: JudgedSet): number {
  const differing = one.standing.findIndex((value, index) => value !== other.standing[index]);
  if (differing >= 0) return (one.standing[differing] ?? 0) - (other.standing[differing] ?? 0);
  return (
    one.members.length - other.members.length ||
    certaintyOf(other) - certaintyOf(one) ||
    (other.rank ?? 0) - (one.rank ?? 0) ||
    (other.network.bytesPerSecond ?? 0) - (one.network.bytesPerSecond ?? 0) ||
    (one.network.rttSeconds ?? Number.MAX_VALUE) - (other.network.rttSeconds ?? Number.MAX_VALUE) ||
    roomOf(other) - roomOf(one)
  );
}

function certaintyOf({ rank, isEstimate }: Ranked): number {
  if (rank === null) return 0;
  return isEstimate ? 1 : 2;
}

function roomOf({ members }: JudgedSet): number {
  return members.reduce((total, { room }) => total + room, 0);
}

/** Of each size, in a `job match`. */
const LISTED_SETS = 50;

export function listed({ sets }: Sets): MatchedSet[] {
  const counts = new Map<number, number>();
  const hasPlace = ({ members: { length } }: JudgedSet): boolean =>
    (counts.set(length, (counts.get(length) ?? 0) + 1).get(length) ?? 0) <= LISTED_SETS;
  return sets.filter(hasPlace).map(({ members, cpus, rank, isEstimate, network, doubts }) => ({
    parts: members.map(({ candidate: { id, site, queue, subCluster } }, index) => {
      return { id, site, queue, subCluster, cpus: cpus[index] ?? 0 };
    }),
    rank: rank === null ? null : rank + 0,
    isEstimate,
    bytesPerSecond: network.bytesPerSecond,
    rttSeconds: network.rttSeconds,
    doubts: [...doubts],
  }));
}
