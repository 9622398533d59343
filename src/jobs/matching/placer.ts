// Places jobs on the sites of a directory. It answers from what was last read; only a job that asks for monitoring
// data waits for a site.

import type { Clock } from "../../base/clock.ts";
import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { MatchAnswer } from "../../contracts/broker.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import { SetPlacer } from "../coallocation/set-placer.ts";
import type { JobSites } from "../sites/job-site.ts";
import { KEYS } from "./ad-view.ts";
import { closureOf, placesOf, timed, whyEmpty, whyUnmatched } from "./answer.ts";
import type { Candidate } from "./candidate.ts";
import type { Use } from "./demands.ts";
import { JobMatch, type Match, type Rejection } from "./job-match.ts";
import { MonitorFunctions } from "./monitor-functions.ts";
import { type AskSite, Monitoring } from "./monitoring.ts";
import type { Opening, Placement, Placer, Survey, Unmatched, Wish } from "./placement.ts";
import { byPreference, fuzzyChoice, type Preferred } from "./preference.ts";
import type { Choice, Prospects } from "./prospects.ts";
import { SiteOffer } from "./site-offer.ts";

export interface PlacerOptions {
  readonly clock: Clock;
  /** From a cache: `Directory.sites`, or a head's `board.sites`. */
  sites(): readonly KnownSite[];
  /** Says which sites take no jobs from an owner. Default: all do. */
  readonly jobSites?: Pick<JobSites, "whyNot">;
  /** For the ppt_ functions; see `askSites`. Without it they know only the latest figures of links. */
  readonly askSite?: AskSite;
  /** Without it, jobs are placed by the ads alone. */
  readonly prospects?: Prospects;
  /** True where the configuration makes every job ignore the MPI probes. */
  readonly ignoresProbes?: () => boolean;
  /** `Directory.reread`, for jobs that may span sites. */
  readonly reread?: (sites: readonly string[]) => Promise<unknown>;
  /** From 0 up to 1, for FuzzyRank. */
  readonly random?: () => number;
}

interface Round {
  readonly job: JobMatch;
  readonly sites: readonly SiteOffer[];
  /** Of the sites that were matched. */
  readonly found: ReadonlyMap<SiteOffer, readonly Match[]>;
  readonly warnings: ReadonlySet<string>;
  readonly cpuMs: number;
}

interface Purpose<T> {
  wanted(site: KnownSite): boolean;
  readonly measure: typeof timed;
  /** It asks the sites also where their answers would not change the choice. */
  readonly isThorough: boolean;
  readonly use?: Use;
  /** Called in the same turn as the last matching, so that no other job is placed in between. */
  conclude(round: Round): T;
}

/** Reading the CPU time would be a fifth of the cost of placing a job. */
const untimed: typeof timed = (work) => ({ result: work(), cpuMs: 0 });

/** Requirements may ask monitoring, then Rank, and one answer may lead to another question. */
const MAX_ASKINGS = 16;
/** A waiting job's reason is drawn from this many rejections at most. */
const MAX_EXPLAINED = 200;

export function createPlacer(options: PlacerOptions): Placer {
  return new DirectoryPlacer(options);
}

class DirectoryPlacer implements Placer {
  private known = new Map<string, SiteOffer>();
  private readonly monitoring: Monitoring | undefined;
  private readonly sets: SetPlacer;

  constructor(private readonly options: PlacerOptions) {
    this.monitoring = options.askSite && new Monitoring(options.askSite, options.clock);
    this.sets = new SetPlacer({
      ...options,
      monitoring: this.monitoring,
      sites: () => this.currentSites(),
      isOpen: (site, wish) => this.whyNot(site, wish) === undefined,
    });
  }

  async place(wish: Wish): Promise<Placement | Unmatched> {
    const isOpen = (site: KnownSite): boolean => this.whyNot(site, wish) === undefined;
    try {
      if (wish.triedSets) return await this.sets.place(wish);
      return await this.match(wish, {
        wanted: isOpen,
        measure: untimed,
        isThorough: false,
        conclude: (round) => this.choose(round, wish),
      });
    } catch (error) {
      if (error instanceof InputError) return { unmatched: error.message, hopeless: true };
      throw error;
    }
  }

  async survey(wish: Wish): Promise<Survey> {
    try {
      return await this.match(wish, {
        wanted: (site) => this.whyNot(site, wish) === undefined,
        measure: untimed,
        isThorough: false,
        use: "at-once",
        conclude: (round) => {
          const openings = this.openingsOf(round, wish);
          return { openings, whyNone: openings.length === 0 ? this.whyNone(round, wish) : "" };
        },
      });
    } catch (error) {
      if (error instanceof InputError) return { openings: [], whyNone: error.message, hopeless: true };
      throw error;
    }
  }

  async explain(wish: Wish): Promise<MatchAnswer> {
    const isListed = (site: KnownSite): boolean =>
      site.source === "ldap" || site.source === "ldif" || this.whyNot(site, wish) === undefined;
    const answer = await this.match(wish, {
      wanted: isListed,
      measure: timed,
      isThorough: true,
      use: wish.spec.payload.console ? "at-once" : "queue",
      conclude: (round) => this.answerOf(round, wish),
    });
    return wish.spec.span ? { ...answer, ...(await this.sets.explain(wish, answer)) } : answer;
  }

  private async match<T>(wish: Wish, { wanted, measure, isThorough, use, conclude }: Purpose<T>): Promise<T> {
    const { prospects } = this.options;
    const locating = prospects?.locate(wish, this.reachable(wish));
    if (locating) await locating;
    let hasLearnt = use === "at-once" && !isThorough;
    let sites = this.currentSites();
    const functions = new MonitorFunctions(sites, this.monitoring);
    const spec = this.options.ignoresProbes?.() ? { ...wish.spec, ignoreProbes: true } : wish.spec;
    const job = new JobMatch(spec, this.options.clock, functions.table, use);
    for (let askings = 0; ; askings++) {
      const offers = sites.filter(({ site }) => wanted(site));
      const { result: matched, cpuMs } = measure(() => new Map(offers.map((site) => [site, job.matches(site.offer)])));
      const round = { job, sites, found: this.withProspects(matched, job, wish), cpuMs, warnings: functions.warnings };
      if (askings === MAX_ASKINGS) return conclude(round);
      if (!functions.hasQuestions && !hasLearnt && (isThorough || job.weighsProspects)) {
        hasLearnt = true;
        const learning = prospects?.learn(wish, this.choices(round, wish), { isThorough });
        if (learning) {
          await learning;
          sites = this.currentSites();
          continue;
        }
      }
      if (!functions.hasQuestions) {
        // Explaining a rejection evaluates clauses that matching passed over, and those may ask too.
        const result = conclude(round);
        if (!functions.hasQuestions) return result;
      }
      await functions.learn(() => {
        sites = this.currentSites();
        return sites;
      });
    }
  }

  private withProspects(found: Round["found"], job: JobMatch, wish: Wish): Round["found"] {
    const { prospects } = this.options;
    if (prospects === undefined) return found;
    const weigh = (match: Match, { offer }: SiteOffer): Match =>
      job.withProspect(match, prospects.of(wish, this.choiceOf(match, job)), offer);
    return new Map([...found].map(([site, matches]) => [site, matches.map((match) => weigh(match, site))]));
  }

  /** The matches at sites that take the job, best first. */
  private choices(round: Round, wish: Wish): Choice[] {
    const open = new Set(this.reachable(wish));
    const matches = this.preferred(round, wish).filter(({ candidate }) => open.has(candidate.site));
    return matches.map((match) => this.choiceOf(match, round.job));
  }

  private choiceOf({ candidate }: Match, job: JobMatch): Choice {
    const wait = this.known.get(candidate.site)?.waitAt(candidate) ?? { published: 0, added: 0 };
    return { candidate, ad: job.view(candidate), wait };
  }

  private reachable({ barred, owner }: Wish): string[] {
    const { sites, jobSites } = this.options;
    const names = sites().map(({ name }) => name);
    return names.filter((name) => !barred.has(name) && jobSites?.whyNot(name, owner) === undefined);
  }

  private currentSites(): SiteOffer[] {
    const { clock, sites } = this.options;
    const before = this.known;
    this.known = new Map();
    for (const site of sites()) {
      const offer = before.get(site.name) ?? new SiteOffer(site);
      // `readAt` is by this machine's clock.
      offer.refresh(site, clock.monotonic() - (clock.now() - Date.parse(site.readAt ?? "")));
      this.known.set(site.name, offer);
    }
    return [...this.known.values()];
  }

  private whyNot({ name }: KnownSite, wish: Wish): string | undefined {
    const { barred, owner, onlyAt } = wish;
    if (onlyAt !== undefined && onlyAt !== name) return `the job must run at ${onlyAt}`;
    return barred.get(name) ?? this.options.jobSites?.whyNot(name, owner) ?? this.options.prospects?.whyNot(name, wish);
  }

  private preferred({ job, found }: Round, { spec, tried, resumesAt }: Wish) {
    return byPreference([...found.values()].flat(), { spec, tried, resumesAt, job });
  }

  private choose(round: Round, wish: Wish): Placement | Unmatched {
    const chosen = this.favourite(this.preferred(round, wish), wish);
    if (chosen === undefined) return { unmatched: this.whyNone(round, wish) };
    this.count(chosen.candidate, wish);
    return placementAt(chosen.candidate);
  }

  private openingsOf(round: Round, wish: Wish): Opening[] {
    const preferred = this.preferred(round, wish);
    const first = this.favourite(preferred, wish);
    return preferred
      .toSorted((a, b) => Number(b === first) - Number(a === first))
      .map(({ candidate }) => {
        const ad = round.job.view(candidate);
        return {
          placement: placementAt(candidate),
          freeCpus: ad.figure(KEYS.freeCpus) ?? 0,
          overtakes: ad.value(KEYS.overtakes) === true,
          count: () => this.count(candidate, wish),
        };
      });
  }

  private favourite(preferred: readonly Preferred[], { spec }: Wish): Preferred | undefined {
    const { random = Math.random } = this.options;
    return spec.fuzzyRank ? fuzzyChoice(preferred, random()) : preferred[0];
  }

  private count(candidate: Candidate, wish: Wish): void {
    this.known.get(candidate.site)?.count(candidate, wish.spec.resources, this.options.clock.monotonic());
    this.options.prospects?.notePlaced(wish, candidate.site);
  }

  private whyNone({ job, sites, found, warnings }: Round, wish: Wish): string {
    const rejections: Rejection[] = [];
    for (const { offer } of found.keys()) {
      const candidates = offer.candidates.slice(0, MAX_EXPLAINED - rejections.length);
      rejections.push(...job.rejections({ ...offer, candidates }, []));
    }
    const absent = sites.flatMap(({ site }) => {
      const why = this.whyNot(site, wish);
      return why === undefined ? (whyEmpty(site) ?? []) : `${site.name}: ${why}`;
    });
    return whyUnmatched(rejections, [...job.warnings([]), ...warnings, ...absent]);
  }

  private answerOf(round: Round, wish: Wish): MatchAnswer {
    const { job, sites, found, cpuMs } = round;
    const matches = this.preferred(round, wish);
    const remarks = sites.flatMap(({ site }) => whyEmpty(site) ?? []);
    const rejections = sites.flatMap((known) => {
      const { site, offer } = known;
      const because = this.whyNot(site, wish);
      const matched = found.get(known);
      if (matched === undefined) {
        const failed = [{ clause: "the site to take it", because: because ?? "" }];
        return offer.candidates.map((candidate) => ({ candidate, failed }));
      }
      if (matched.length > 0 && because !== undefined)
        remarks.push(`${site.name} matches, but takes no job: ${because}`);
      if (matched.length > 0 && site.freshness === "stale")
        remarks.push(`${site.name} comes last, as its data is stale`);
      return job.rejections(offer, matched);
    });
    const refusals =
      this.options.prospects?.refusals(
        wish,
        matches.map(({ candidate }) => candidate),
      ) ?? [];
    const warnings = [...job.warnings(matches), ...round.warnings, ...remarks, ...refusals].map((text) =>
      oneLine(text),
    );
    const closedSites = sites.flatMap(({ site }) => closureOf(site, this.whyNot(site, wish), wish.putAside) ?? []);
    return { ...placesOf(matches, rejections), closedSites, cpuMs, warnings };
  }
}

function placementAt({ site, queue, subCluster, hostlist }: Candidate): Placement {
  return { site, queue, subCluster, hostlist };
}
