// The sites of a broker, from its configuration: which of them take whose jobs, and by which way.

import { Memo } from "../../base/memo.ts";
import { sameName } from "../../base/text.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { Overtaking } from "../../contracts/overtaking.ts";
import type { BatchKind, SiteEntry } from "../../contracts/site-list.ts";
import { type DirectSite, directPorter, porterSettingsOf } from "./direct-porter.ts";
import { type JobSite, type JobSites, SiteRefused, SiteUnreachable } from "./job-site.ts";
import type { PorterSettings } from "./porter/protocol.ts";
import { siteServedBy } from "./porter-site.ts";

export interface Opener<Site> {
  whyNot(site: Site, owner: Owner): string | undefined;
  open(site: Site, owner: Owner): JobSite;
}

export interface OwnJobSite {
  readonly name: string;
  readonly settings: PorterSettings;
}

export interface SitesConfig {
  /** This site's name. */
  readonly name: string;
  /** Of this site; default: detected. */
  readonly batch?: BatchKind;
  readonly sites?: readonly SiteEntry[];
  readonly overtake?: Overtaking;
}

export interface JobSitesOptions {
  /** The broker's DROVER_HOME. */
  readonly home: string;
  /** Asked at each use, so that a reload takes effect. */
  config(): SitesConfig;
  /** For entries with `url`. */
  readonly heads?: Opener<SiteEntry & { readonly url: string }>;
  /** For this site, and owners other than the broker's account. Only a head has it. */
  readonly otherAccounts?: Opener<OwnJobSite>;
}

type Way = { readonly whyNot: string } | { readonly whyNot?: undefined; open(): JobSite };

export function createJobSites({ home, config, heads, otherAccounts }: JobSitesOptions): JobSites {
  // Kept for as long as the entry is the same, so that the runner is sent once.
  const directSites = new Memo((entry): JobSite => {
    const site: DirectSite = JSON.parse(entry);
    return siteServedBy(site.name, directPorter(site, home));
  });

  const wayTo = (site: SiteEntry, owner: Owner): Way => {
    const isOwn = isOwnSite(site, config());
    if (site.url !== undefined)
      return through(heads, { ...site, url: site.url }, owner, "this broker reaches no heads");
    if (!isOwn && site.batch === undefined) return { whyNot: "it is only read: its entry has neither url nor batch" };
    const direct: DirectSite = isOwn ? { ...site, overtaking: config().overtake } : site;
    if (owner.runsBroker) return { open: () => directSites.of(JSON.stringify(direct)) };
    const whyNot = "it is reached directly, which serves only the account that runs the broker";
    return isOwn ? through(otherAccounts, ownJobSite(config()), owner, whyNot) : { whyNot };
  };

  return {
    whyNot(name, owner) {
      const { sites = [] } = config();
      const site = entryOf(name, config());
      const isListed = sites.length === 0 || sites.some((listed) => sameName(listed.name, name));
      return site && isListed ? wayTo(site, owner).whyNot : "it is not under sites: in drover.yaml";
    },
    // This site stays open when `sites:` leaves it out, for the jobs that it has already.
    open(name, owner) {
      const site = entryOf(name, config());
      if (!site) throw new SiteUnreachable(`${name} is no longer under sites: in drover.yaml`);
      const way = wayTo(site, owner);
      if (way.whyNot !== undefined) throw new SiteRefused(`${name}: ${way.whyNot}`, "owner");
      return way.open();
    },
  };
}

/** This site as a head offers it. An entry with its own name, `batch` and no `exec` or `ssh` gives the settings. */
export function ownJobSite(config: SitesConfig): OwnJobSite {
  const entry = entryOf(config.name, config);
  const settings = entry && isOwnSite(entry, config) ? porterSettingsOf(entry) : { batch: config.batch };
  return { name: config.name, settings: { ...settings, overtaking: config.overtake } };
}

/** In a list that several sites share, the entry with this site's name says how the others reach it. */
function entryOf(name: string, config: SitesConfig): SiteEntry | undefined {
  const listed = config.sites?.find((site) => sameName(site.name, name));
  if (!sameName(name, config.name) || listed?.batch !== undefined) return listed;
  return { name: config.name, batch: config.batch };
}

function isOwnSite(site: SiteEntry, config: SitesConfig): boolean {
  return sameName(site.name, config.name) && site.exec === undefined && site.ssh === undefined;
}

function through<Site>(opener: Opener<Site> | undefined, site: Site, owner: Owner, whyNone: string): Way {
  if (opener === undefined) return { whyNot: whyNone };
  const whyNot = opener.whyNot(site, owner);
  return whyNot === undefined ? { open: () => opener.open(site, owner) } : { whyNot };
}
