// Joins this head's links with those that other sites publish.

import type { Link, NetworkMap } from "../contracts/links.ts";

interface Publisher {
  readonly name: string;
  readonly links: readonly Link[];
  /** Why what it published is out of date. */
  readonly stale?: string | null;
}

/** A site's links start at it, whatever it calls itself. Names that differ in letter case alone are one site. */
export function joinLinks(own: Publisher, others: readonly Publisher[]): NetworkMap {
  const spellings = new Map<string, string>();
  const spell = (name: string): string => {
    const spelling = spellings.get(name.toLowerCase()) ?? name;
    spellings.set(name.toLowerCase(), spelling);
    return spelling;
  };
  const ownName = spell(own.name);
  const links: Link[] = [];
  for (const site of [own, ...others]) {
    const from = spell(site.name);
    if (site !== own && from === ownName) continue;
    for (const link of site.links) links.push({ ...link, ...doubtAbout(link, site), from, to: spell(link.to) });
  }
  const otherNames = [...spellings.values()].slice(1).sort();
  return { sites: [ownName, ...otherNames], links };
}

/** A site that is no longer heard cannot take back that all is well. */
function doubtAbout({ state }: Link, { name, stale }: Publisher): Partial<Link> {
  return stale && state === "ok" ? { state: "unknown", message: `what ${name} publishes is stale: ${stale}` } : {};
}
