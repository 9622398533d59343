// Matches sets among the sites of a directory. Old figures would have parts hold slots in vain, so the sites that
// matter are read again first.

import { type Clock, withDeadline } from "../../base/clock.ts";
import { oneLine } from "../../base/text.ts";
import type { MatchAnswer } from "../../contracts/broker.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import { MonitorFunctions } from "../matching/monitor-functions.ts";
import type { Monitoring } from "../matching/monitoring.ts";
import type { Placement, Unmatched, Wish } from "../matching/placement.ts";
import type { SiteOffer } from "../matching/site-offer.ts";
import { type JudgedSet, listed, SetMatch, type Sets } from "./set-match.ts";
import { fewestSites } from "./set-search.ts";
import { resourcesOfPart } from "./shares.ts";

export interface SetPlacerOptions {
  readonly clock: Clock;
  readonly monitoring: Monitoring | undefined;
  sites(): readonly SiteOffer[];
  isOpen(site: KnownSite, wish: Wish): boolean;
  readonly ignoresProbes?: () => boolean;
  /** Resolves once each has been read again, or tried. */
  readonly reread?: (sites: readonly string[]) => Promise<unknown>;
}

interface Found extends Sets {
  readonly sites: readonly SiteOffer[];
  readonly warnings: ReadonlySet<string>;
}

const MAX_ASKINGS = 16;
/** How old a site's figures may be: for a start or a listing, and for a job that goes on waiting. */
const FRESH_MS = { toStart: 1000, toWait: 5000 } as const;
const REREAD_WITHIN_MS = 3000;
const MOST_REREAD = 32;

export class SetPlacer {
  constructor(private readonly options: SetPlacerOptions) {}

  place(wish: Wish): Promise<Placement | Unmatched> {
    return this.match(wish, false, (found) => {
      const [best] = found.sets;
      return best ? this.take(best, found.sites, wish) : whyNone(found, wish);
    });
  }

  /** What a job that may span sites adds to `job match`. */
  explain(wish: Wish, { warnings: given }: MatchAnswer): Promise<Pick<MatchAnswer, "sets" | "warnings">> {
    return this.match(wish, true, (found) => {
      const remarks = [...found.warnings, ...(found.sets.length === 0 ? [found.whyNone] : [])];
      return { sets: listed(found), warnings: [...new Set([...given, ...remarks.map((text) => oneLine(text))])] };
    });
  }

  /** `conclude` is called in the same turn as the last search, so that no other job is placed in between. */
  private async match<T>(wish: Wish, isListing: boolean, conclude: (found: Found) => T): Promise<T> {
    const { clock, monitoring, isOpen } = this.options;
    let sites = this.options.sites();
    const functions = new MonitorFunctions(sites, monitoring);
    const spec = this.options.ignoresProbes?.() ? { ...wish.spec, ignoreProbes: true } : wish.spec;
    const job = new SetMatch(spec, clock, functions, { triedSets: [], ...wish });
    let hasReread = false;
    for (let askings = 0; ; askings++) {
      const open = sites.filter(({ site }) => isOpen(site, wish));
      const links = sites.flatMap(({ site }) => site.model?.links ?? []);
      const offers = open.map(({ offer }) => offer);
      const found = { ...job.find(offers, links, { isListing }), sites, warnings: functions.warnings };
      const rereading = hasReread || functions.hasQuestions ? undefined : this.reread(found, wish, isListing);
      if (askings === MAX_ASKINGS || (!functions.hasQuestions && rereading === undefined)) return conclude(found);
      if (rereading) hasReread = true;
      await rereading;
      await functions.learn(() => {
        sites = this.options.sites();
        return sites;
      });
    }
  }

  /** The sites of the best set, and as many others as may be. Undefined if nothing is to be waited for. */
  private reread({ sets: [best], members, sites }: Found, { spec }: Wish, isListing: boolean) {
    const { clock, reread } = this.options;
    const isWaiting = best === undefined && !isListing && spec.payload.console === undefined;
    const oldest = clock.now() - (isWaiting ? FRESH_MS.toWait : FRESH_MS.toStart);
    const old = new Set(sites.flatMap(({ site }) => (Date.parse(site.readAt ?? "") < oldest ? site.name : [])));
    const names = new Set([...(best?.members ?? []), ...members].map(({ site }) => site));
    const wanted = [...names].slice(0, MOST_REREAD).filter((name) => old.has(name));
    if (reread === undefined || wanted.length === 0) return undefined;
    return withDeadline(clock, REREAD_WITHIN_MS, reread(wanted)).catch(() => {});
  }

  private take({ members, cpus }: JudgedSet, sites: readonly SiteOffer[], { spec, resumesAt }: Wish): Placement {
    const now = this.options.clock.monotonic();
    const shares = members.map(({ candidate }, index) => ({ candidate, cpus: cpus[index] ?? 0 }));
    const counts = shares.map(({ candidate, cpus: share }) => {
      const offer = sites.find(({ site }) => site.name === candidate.site);
      return offer?.count(candidate, resourcesOfPart(spec.resources, share), now);
    });
    const uncount = (): void => {
      for (const undo of counts) undo?.();
    };
    const parts = shares
      .map(({ candidate: { site, queue, subCluster, hostlist }, cpus }) => ({
        site,
        queue,
        subCluster,
        hostlist,
        cpus,
      }))
      .sort((one, other) => Number(other.site === resumesAt) - Number(one.site === resumesAt));
    const [first] = parts;
    if (first === undefined) throw new Error("a set without a site");
    const { cpus: _, ...lead } = first;
    return parts.length === 1 ? { ...lead, uncount } : { ...lead, parts, uncount };
  }
}

/** Waiting is in vain once every site that could take a part has been in a set that cannot work. */
function whyNone({ whyNone: unmatched, members, hasRoom }: Found, { spec, triedSets = [], barred }: Wish): Unmatched {
  const unfit = triedSets.filter(({ isUnfit }) => isUnfit);
  const spent = new Set(unfit.flatMap(({ parts }) => parts.map(({ site }) => site)));
  const idle = members.map(({ site, roomIfIdle }) => ({ site, room: roomIfIdle })).sort((a, b) => b.room - a.room);
  const waiting = { unmatched, lacksOnlyRoom: !hasRoom && fewestSites(idle, spec.resources.cpus) !== undefined };
  if (unfit.length === 0 || barred.size > 0 || !members.every(({ site }) => spent.has(site))) return waiting;
  // With more room, another pair of them might do.
  if (!hasRoom && spent.size > 2) return waiting;
  const causes = new Set(unfit.map(({ reason }) => reason));
  return { unmatched: `its parts cannot work together: ${[...causes].join("; ")}`, isUnfit: true };
}
