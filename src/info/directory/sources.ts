// The source for each entry of `sites:`.

import type { Clock } from "../../base/clock.ts";
import type { SiteEntry } from "../../contracts/site-list.ts";
import { ldapSource, ldifSource } from "./glue-sources.ts";
import { headSource } from "./head-source.ts";
import type { SiteSource } from "./source.ts";

export function sourcesOf(sites: readonly SiteEntry[], home: string, clock: Clock): SiteSource[] {
  return sites.flatMap((site) => {
    const { name, url, ldap, ldif } = site;
    if (url !== undefined) return headSource(home, { ...site, url });
    if (ldap !== undefined) return ldapSource({ ...site, ldap }, clock);
    return ldif === undefined ? [] : ldifSource(name, ldif, clock);
  });
}
