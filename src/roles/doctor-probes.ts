// What `drover doctor` says of the probes' schedule: whether their jobs can be made, and whether the sites take them.

import { systemClock, withDeadline } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { isRoot, userName } from "../base/home.ts";
import { plural } from "../base/text.ts";
import type { CheckStatus } from "../contracts/health.ts";
import { findAccount, firstUserId, whyNotAPerson } from "../identity/accounts.ts";
import { planRun } from "../probes/job/run.ts";
import { servicesOf } from "../probes/registry/listing.ts";
import type { Service } from "../probes/registry/service.ts";
import { jobRequestOf } from "../probes/schedule/subjects.ts";
import { isOn } from "../probes/schedule/turn.ts";
import type { ProbeSettings } from "../probes/settings.ts";
import { jobSitesOf } from "./broker-assembly.ts";
import type { Config } from "./config.ts";
import { findHeadDetails } from "./head-details.ts";
import { probeOwner } from "./probe-owner.ts";
import { siteIdentity } from "./site-identity.ts";

const SHOWN_FAULTS = 5;
const MOST_SITES_ASKED = 20;
const ANSWER_MS = 20_000;
/** Asking after it changes nothing, and takes the same way as a job. */
const NO_ATTEMPT = { id: "doctor-1", batchId: null };
const AS_ROOT = "their jobs would run as root, which other heads refuse; name an ordinary account in probes.account";

export async function examineProbes(
  home: string,
  config: Config,
  settings: ProbeSettings,
): Promise<readonly [CheckStatus, string]> {
  const ownSite = siteIdentity(config, findHeadDetails(home)).name;
  const services = servicesOf({ settings, ownSite, sites: config.sites ?? [] }, []);
  if (services.length === 0 && !settings.gocdb) return ["ok", "no service is registered, so the head runs none"];

  const faults = services
    .filter(({ publication }) => publication === undefined)
    .map(({ site }) => `nothing says where ${site} is published; give its entry a host, ldap or ldif`);
  const runsJobs = isOn("simple", settings) || isOn("complex", settings);
  if (runsJobs) {
    faults.push(...requestFaults(services, settings), ...(await accountFaults(settings.account)));
    faults.push(...(await siteFaults(services, home, config, ownSite)));
  }
  const distinct = [...new Set(faults)];
  const more = distinct.length > SHOWN_FAULTS ? [`and ${distinct.length - SHOWN_FAULTS} more`] : [];
  if (distinct.length > 0) return ["warning", [...distinct.slice(0, SHOWN_FAULTS), ...more].join("; ")];
  const probed = `${plural(services.length, "service")}${settings.gocdb ? " and those of GOCDB" : ""}`;
  return [
    "ok",
    `the head probes ${probed}, ${runsJobs ? `with jobs of ${settings.account ?? userName()}` : "without jobs"}`,
  ];
}

function requestFaults(services: readonly Service[], settings: ProbeSettings): string[] {
  const anyService = { site: "any", origin: "configuration" } as const;
  return [anyService, ...services.filter(({ flavours }) => flavours)].flatMap((service) => {
    try {
      planRun(jobRequestOf(service, "simple", settings), 0);
      return [];
    } catch (error) {
      return `no job can be made: ${messageOf(error)}`;
    }
  });
}

async function accountFaults(name = userName()): Promise<string[]> {
  if (name === userName()) return isRoot() ? [AS_ROOT] : [];
  const account = await findAccount(name);
  const unfit = account ? whyNotAPerson(account, firstUserId()) : "there is no such account";
  return unfit === undefined ? [] : [`probes.account is ${name}, but ${unfit}`];
}

async function siteFaults(services: readonly Service[], home: string, config: Config, own: string): Promise<string[]> {
  const jobSites = jobSitesOf({ home, clock: systemClock, config: () => config, site: () => own });
  const reachable = new Set(services.flatMap(({ site, unreachable }) => (unreachable === undefined ? site : [])));
  const answers = [...reachable].slice(0, MOST_SITES_ASKED).map(async (site) => {
    const owner = probeOwner(config, own, site);
    try {
      const whyNot = jobSites.whyNot(site, owner);
      if (whyNot !== undefined) return `${site} gets no jobs: ${whyNot}`;
      await withDeadline(systemClock, ANSWER_MS, jobSites.open(site, owner).poll([NO_ATTEMPT]));
      return [];
    } catch (error) {
      return `${site} would take no job of ${owner.account}: ${messageOf(error)}`;
    }
  });
  return [...services.flatMap(({ unreachable }) => unreachable ?? []), ...(await Promise.all(answers)).flat()];
}
