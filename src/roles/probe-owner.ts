// Whose the jobs are that a head's probes submit.

import { userName } from "../base/home.ts";
import { sameName } from "../base/text.ts";
import type { Owner } from "../contracts/broker.ts";
import { accountOwner } from "../identity/caller.ts";
import type { Config } from "./config.ts";

/** `probes.account`, except at a site that is reached directly, which serves only the head's own account. */
export function probeOwner({ probes, sites = [] }: Config, ownSite: string, site: string): Owner {
  const entry = sites.find(({ name }) => sameName(name, site));
  const isElsewhere = !sameName(site, ownSite) || entry?.ssh !== undefined || entry?.exec !== undefined;
  const isDirect = entry?.batch !== undefined && entry.url === undefined && isElsewhere;
  const account = (isDirect ? undefined : probes?.account) ?? userName();
  // An owner of their own keeps them out of that account's list and quota of jobs.
  return { ...accountOwner(account), key: `probes:${account}`, name: `${account} (probes)` };
}
