// Where a site's entries stand in a server.

import type { SiteModel } from "../../contracts/site-model.ts";
import { GLUE1_BASE, glue1Entries } from "../glue/glue1.ts";
import { GLUE2_BASE, glue2Entries } from "../glue/glue2.ts";
import { dnKey, lineageOf, parseDn } from "../ldif/dn.ts";
import { childDn, type Entry } from "../ldif/entry.ts";
import type { ExistingServerSettings } from "./settings.ts";

/** The bases that each get a copy of the site. */
export interface Layout {
  readonly glue1: readonly string[];
  readonly glue2: readonly string[];
}

export const GLUE1_ROOT = "o=grid";
export const GLUE2_ROOT = "o=glue";
export const GLUE1_TOP = `Mds-Vo-name=local,${GLUE1_ROOT}`;
export const GLUE2_TOP = `GLUE2GroupID=grid,${GLUE2_ROOT}`;

const CONTAINER_CLASSES: ReadonlyMap<string, string> = new Map([
  ["o", "organization"],
  ["ou", "organizationalUnit"],
  ["mds-vo-name", "Mds"],
  ["glue2groupid", "GLUE2Group"],
]);

/** As a resource BDII, a site BDII and a top BDII have it. `suffixes` are the databases, the deepest first. */
export function ownLayout(site: string): Layout & { readonly suffixes: readonly string[] } {
  const named = childDn("Mds-Vo-name", site, GLUE1_ROOT);
  const isTaken = [GLUE1_BASE, GLUE1_TOP].some((base) => dnKey(base) === dnKey(named));
  const ofSite = isTaken ? [] : [named];
  return {
    glue1: [GLUE1_BASE, ...ofSite, childDn("Mds-Vo-name", site, GLUE1_TOP)],
    glue2: [GLUE2_BASE, GLUE2_TOP],
    // A search stays in the database of its base, so that one from a root finds the site once.
    suffixes: [...ofSite, GLUE1_TOP, GLUE2_TOP, GLUE1_ROOT, GLUE2_ROOT],
  };
}

export function existingLayout({ glue1_base = GLUE1_BASE, glue2_base = GLUE2_BASE }: ExistingServerSettings): Layout {
  return { glue1: glue1_base === null ? [] : [glue1_base], glue2: glue2_base === null ? [] : [glue2_base] };
}

/** Parents first. */
export function entriesOf(model: SiteModel, { glue1, glue2 }: Layout): Entry[] {
  return [...glue1.flatMap((base) => glue1Entries(model, base)), ...glue2.flatMap((base) => glue2Entries(model, base))];
}

/** The base and what is above it, nearest first, as far as Drover knows how to make them. */
export function containersOf(base: string): Entry[] {
  const containers: Entry[] = [];
  for (const dn of lineageOf(base)) {
    const part = parseDn(dn)[0]?.[0];
    const objectClass = CONTAINER_CLASSES.get(part?.attribute.toLowerCase() ?? "");
    if (part === undefined || objectClass === undefined) break;
    const attributes = new Map([["objectClass", [objectClass]]]).set(part.attribute, [part.value]);
    containers.push({ dn, attributes });
  }
  return containers;
}
