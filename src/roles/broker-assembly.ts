// Joins the broker's parts: the sites, matching, and the jobs' lifecycle. The same in a head and without one.

import { type Clock, sleep } from "../base/clock.ts";
import type { KnownSite } from "../info/directory/known-site.ts";
import { SiteData } from "../jobs/data/site-data.ts";
import { type Broker, type BrokerOptions, startBroker } from "../jobs/lifecycle/broker.ts";
import { type AskSitesOptions, askSites } from "../jobs/matching/ask-sites.ts";
import type { Placer } from "../jobs/matching/placement.ts";
import { createPlacer } from "../jobs/matching/placer.ts";
import { Prospects } from "../jobs/matching/prospects.ts";
import { RecoveryWatch } from "../jobs/matching/recovery.ts";
import { accountOpener } from "../jobs/sites/head/account-site.ts";
import { headOpener } from "../jobs/sites/head/head-site.ts";
import type { JobSites } from "../jobs/sites/job-site.ts";
import { createJobSites } from "../jobs/sites/job-sites.ts";
import type { Config } from "./config.ts";

export interface BrokerParts extends Omit<BrokerOptions, "sites" | "placer" | "settings"> {
  config(): Config;
  /** This site's name. */
  site(): string;
  /** From the directory's cache. */
  knownSites(): readonly KnownSite[];
  /** Reads these sites again now. */
  readonly reread?: (names: readonly string[]) => Promise<void>;
  /** A head's own archive. */
  readonly ownMetrics?: AskSitesOptions["own"];
}

const FIRST_READING_MS = 5000;
const LOOK_EVERY_MS = 20;

export async function assembleBroker(parts: BrokerParts): Promise<Broker> {
  const { home, clock, config, knownSites, reread } = parts;
  const sites = jobSitesOf(parts);
  const askSite = askSites({ home, entries: () => config().sites ?? [], own: parts.ownMetrics });
  const data = new SiteData(sites, home, clock);
  const prospects = new Prospects({ clock, data, jobSites: sites, sites: knownSites });
  const ignoresProbes = (): boolean => config().broker?.ignore_probes ?? false;
  const placer = createPlacer({ clock, sites: knownSites, jobSites: sites, askSite, prospects, ignoresProbes, reread });
  const siteNames = (): string[] => knownSites().map(({ name }) => name);
  const recovery = new RecoveryWatch(clock, knownSites, () => broker.rematch());
  const patient = afterFirstReadings(recovery.around(placer), knownSites, clock);
  const broker = await startBroker({
    ...parts,
    sites,
    data,
    siteNames,
    placer: patient,
    settings: config().broker,
  }).catch((error: unknown) => {
    recovery.close();
    throw error;
  });
  const { close } = broker;
  broker.close = () => {
    recovery.close();
    return close();
  };
  return broker;
}

export function jobSitesOf(parts: Pick<BrokerParts, "home" | "clock" | "config" | "site">): JobSites {
  const { home, clock, config, site } = parts;
  const heads = headOpener(home, clock);
  const otherAccounts = accountOpener(home, config().repair.helper);
  return createJobSites({ home, heads, otherAccounts, config: () => ({ ...config(), name: site() }) });
}

/** Else the job that has started a broker would go to whichever site answers first. Each site is waited for once. */
export function afterFirstReadings(placer: Placer, sites: () => readonly KnownSite[], clock: Clock): Placer {
  const deadlines = new Map<string, number>();
  const isAwaited = ({ name, freshness, error }: KnownSite): boolean => {
    if (freshness !== "unread" || error !== null) return false;
    const deadline = deadlines.get(name) ?? clock.monotonic() + FIRST_READING_MS;
    deadlines.set(name, deadline);
    return clock.monotonic() < deadline;
  };
  const whenRead = async <T>(ask: () => Promise<T>): Promise<T> => {
    while (sites().filter(isAwaited).length > 0) await sleep(clock, LOOK_EVERY_MS);
    return await ask();
  };
  return {
    place: (wish) => whenRead(() => placer.place(wish)),
    survey: (wish) => whenRead(() => placer.survey(wish)),
    explain: (wish) => whenRead(() => placer.explain(wish)),
  };
}
