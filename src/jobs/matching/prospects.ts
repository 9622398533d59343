// What a job can expect at each match beyond what the ads say: the data that is there, the time to move the rest,
// and when the batch system would start it.

import { type Clock, withDeadline } from "../../base/clock.ts";
import { oneLine } from "../../base/text.ts";
import type { Prospect } from "../../contracts/broker.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import { largeAmong, type SiteData, totalBytes } from "../data/site-data.ts";
import type { JobSites } from "../sites/job-site.ts";
import { type AdView, KEYS } from "./ad-view.ts";
import type { Candidate } from "./candidate.ts";
import type { Wish } from "./placement.ts";
import { StartEstimates } from "./start-estimates.ts";

export interface ProspectOptions {
  readonly clock: Clock;
  readonly data: Pick<SiteData, "holdings" | "rates">;
  readonly jobSites: Pick<JobSites, "open">;
  sites(): readonly KnownSite[];
}

export interface Choice {
  readonly candidate: Candidate;
  /** With the jobs that were just placed counted in. */
  readonly ad: AdView;
  readonly wait: { readonly published: number; readonly added: number };
}

const ASSUMED_BYTES_PER_SECOND = 10 * 2 ** 20;
const ANSWER_WITHIN_MS = 3000;
/** A short job is not kept from an idle queue for longer. */
const GLANCE_MS = 200;
const LONG_JOB_SECONDS = 3600;

export class Prospects {
  private readonly estimates: StartEstimates;

  constructor(private readonly options: ProspectOptions) {
    this.estimates = new StartEstimates(options.jobSites, options.clock);
  }

  /** Asks the sites where the job's SiteInput is. Undefined if nothing is to be waited for. */
  locate({ spec, owner }: Wish, sites: readonly string[]): Promise<unknown> | undefined {
    if (!spec.payload.data?.siteInputs.length) return undefined;
    const askings = sites.flatMap((site) => this.options.data.holdings.refresh(site, owner, "outputs") ?? []);
    return askings.length > 0 ? Promise.all(askings) : undefined;
  }

  /** Why the job's SiteInput keeps it from a site. Of several with one name, only the latest counts. */
  whyNot(site: string, { spec, owner }: Wish): string | undefined {
    const { data, sites } = this.options;
    for (const { name } of spec.payload.data?.siteInputs ?? []) {
      const timeAt = (at: string): string => data.holdings.held(at, owner).outputs.get(name) ?? "";
      const newer = sites().find((other) => timeAt(other.name) > timeAt(site));
      if (newer && timeAt(site) !== "") return `its ${name} is older than the one at ${newer.name}`;
      if (newer) return `the SiteInput ${name} is at ${newer.name}`;
      if (timeAt(site) !== "") continue;
      const { error } = data.holdings.held(site, owner);
      return error === undefined ? `no job has left ${name} there` : `it does not say whether it has ${name}: ${error}`;
    }
    return undefined;
  }

  /** Asks what could change the order of the choices, which come best first. Undefined if nothing is to be waited for. */
  learn(wish: Wish, choices: readonly Choice[], { isThorough }: { isThorough: boolean }): Promise<unknown> | undefined {
    const { clock, data } = this.options;
    const [best] = choices;
    if (best === undefined || (choices.length === 1 && !isThorough)) return undefined;
    const sites = [...new Set(choices.map(({ candidate }) => candidate.site))];
    const { cpus, wallSeconds } = wish.spec.resources;
    const looksIdle = (best.ad.figure(KEYS.freeCpus) ?? 0) >= cpus && !best.ad.figure(KEYS.waitingJobs);
    const isHasty = !isThorough && looksIdle && (wallSeconds ?? 0) < LONG_JOB_SECONDS;
    if (isHasty && sites.length === 1) return undefined;

    const hasLarge = largeAmong(wish.inputs ?? []).length > 0;
    const askings = hasLarge ? sites.flatMap((site) => data.holdings.refresh(site, wish.owner, "inputs") ?? []) : [];
    for (const site of sites) {
      const there = choices.filter(({ candidate }) => candidate.site === site);
      const places = there.map(({ candidate, wait }) => ({ ...candidate, published: wait.published }));
      this.estimates.ask(wish, site, places);
    }
    for (const { candidate } of choices) {
      const { asking, askedAt = 0 } = this.estimates.of(wish, candidate) ?? {};
      // From when it was asked, so that the jobs of a sweep do not each wait for a slow site.
      const left = askedAt + (isHasty ? GLANCE_MS : ANSWER_WITHIN_MS) - clock.monotonic();
      if (asking && left > 0) askings.push(withDeadline(clock, left, asking).catch(() => {}));
    }
    return askings.length > 0 ? Promise.all(askings) : undefined;
  }

  of(wish: Wish, { candidate, ad, wait }: Choice): Prospect {
    const { sums } = this.options.data.holdings.held(candidate.site, wish.owner);
    const missingBytes = totalBytes(largeAmong(wish.inputs ?? []).filter(({ sha256 }) => !sums.has(sha256)));
    const transfer = { missingBytes, ...this.timeToMove(missingBytes, candidate.site) };
    const estimated = this.estimates.of(wish, candidate);
    if (!estimated?.answer || "refusal" in estimated.answer) {
      return { ...transfer, startSeconds: ad.figure(KEYS.wait) ?? null, startFrom: "published" };
    }
    const age = Math.floor((this.options.clock.monotonic() - estimated.askedAt) / 1000);
    const jobsSince = Math.max(0, wait.published - estimated.published) + wait.added;
    return { ...transfer, startSeconds: Math.max(0, estimated.answer.seconds - age) + jobsSince, startFrom: "asked" };
  }

  refusals(wish: Wish, candidates: readonly Candidate[]): string[] {
    return candidates.flatMap((candidate) => {
      const answer = this.estimates.of(wish, candidate)?.answer;
      if (!answer || !("refusal" in answer)) return [];
      return `${candidate.site}/${candidate.queue} gives no start for the job: ${oneLine(answer.refusal)}`;
    });
  }

  /** The inputs count as there from now on, so that the like jobs that follow are not scattered. */
  notePlaced({ inputs = [], owner }: Wish, site: string): void {
    const sums = largeAmong(inputs).map(({ sha256 }) => sha256);
    this.options.data.holdings.add(site, owner, sums);
  }

  private timeToMove(bytes: number, site: string): Pick<Prospect, "transferSeconds" | "rateFrom"> {
    if (bytes === 0) return { transferSeconds: 0, rateFrom: null };
    const own = this.options.sites().find(({ source }) => source === "self");
    const link = own?.model?.links.find(({ to }) => to.toLowerCase() === site.toLowerCase());
    const measured = link?.state === "failed" ? undefined : link?.bytesPerSecond?.forecast;
    if (measured) return { transferSeconds: Math.round(bytes / measured), rateFrom: "link" };
    const earlier = this.options.data.rates.of(site);
    if (earlier) return { transferSeconds: Math.round(bytes / earlier), rateFrom: "transfers" };
    return { transferSeconds: Math.round(bytes / ASSUMED_BYTES_PER_SECOND), rateFrom: "assumed" };
  }
}
