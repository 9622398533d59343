// The address after the `#`. Filters live in its query, so that a view can be linked to and gone back to.

import { queryString } from "../data/api.ts";
import { Cell } from "../data/cell.ts";

interface Place {
  readonly path: string;
  readonly query: Readonly<Record<string, string | undefined>>;
}

function readPlace(): Place {
  const [, path, query] = /^#?([^?]*)(.*)$/.exec(location.hash) ?? [];
  return { path: path || "/", query: Object.fromEntries(new URLSearchParams(query)) };
}

export const place = new Cell(readPlace());
addEventListener("hashchange", () => place.set(readPlace()));

/** An empty value removes its name. Adds nothing to the browser's history. */
export function changeQuery(changes: Place["query"]): void {
  history.replaceState(null, "", linkWith(changes));
  place.set(readPlace());
}

/** The present address with these changes, for a link or a step that the browser's Back undoes. */
export function linkWith(changes: Place["query"]): string {
  const { path, query } = place.value;
  return `#${path}${queryString({ ...query, ...changes })}`;
}

export function historyLink(query: Place["query"]): string {
  return `#/history${queryString(query)}`;
}

export function pluginLink(name: string): string {
  return `#/plugins/${encodeURIComponent(name)}`;
}

export function brokerJobLink(id: string): string {
  return `#/jobs/${encodeURIComponent(id)}`;
}

export function jobGroupLink(group: string): string {
  return `#/jobs/groups/${encodeURIComponent(group)}`;
}

export function probedSiteLink(site: string, month: string | undefined): string {
  return `#/sites/probes/${encodeURIComponent(site)}${queryString({ month })}`;
}

export function nodeLink(name: string): string {
  return `#/nodes/${encodeURIComponent(name)}`;
}

/** The segments that stand for each `*` in `pattern`, or undefined if the path does not fit. */
export function matchPath(pattern: string, path: string): string[] | undefined {
  const match = new RegExp(`^${pattern.replaceAll("*", "([^/]+)")}/?$`).exec(path);
  try {
    return match?.slice(1).map(decodeURIComponent);
  } catch {
    return undefined;
  }
}
