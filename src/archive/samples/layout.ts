// What the archive makes of a round's names: which it keeps, and the metric and instance of each.

import { matchesWildcard } from "../../base/wildcard.ts";

export interface Column {
  /** With its braces; empty for none. */
  readonly instance: string;
  /** Its place among the names that are kept. */
  readonly at: number;
}

export interface Layout {
  readonly group: string;
  /** Those that are kept. */
  readonly names: readonly string[];
  /** Their places in the round, unless all are kept. */
  readonly picks: readonly number[] | undefined;
  /** By the name of the metric. */
  readonly columns: ReadonlyMap<string, readonly Column[]>;
}

export function splitName(name: string): { readonly metric: string; readonly instance: string } {
  const brace = name.indexOf("{");
  return brace < 0 ? { metric: name, instance: "" } : { metric: name.slice(0, brace), instance: name.slice(brace) };
}

/** As it will come back from the store, which keeps neither NUL nor half a surrogate pair. */
export const storable = (name: string): string => name.replaceAll("\0", " ").replace(/\p{Cs}/gu, "\ufffd");

/** A pattern names a group, a metric or a series. */
function isExcluded(name: string, patterns: readonly string[]): boolean {
  const { metric } = splitName(name);
  return patterns.some(
    (pattern) =>
      matchesWildcard(pattern, name) || matchesWildcard(pattern, metric) || matchesWildcard(`${pattern}.*`, metric),
  );
}

/** Rounds with the same names get the same layout, whichever node they come from. */
export class Layouts {
  private readonly byIdentity = new WeakMap<readonly string[], Layout>();
  private readonly byContent = new Map<string, Layout>();
  /** How many names are held, and how long they are together. */
  nameCount = 0;
  textLength = 0;

  constructor(readonly excluded: readonly string[]) {}

  of(group: string, names: readonly string[]): Layout {
    const known = this.byIdentity.get(names);
    if (known?.group === group) return known;
    const key = JSON.stringify([group, names]);
    const layout = this.byContent.get(key) ?? this.make(group, names, key);
    this.byIdentity.set(names, layout);
    return layout;
  }

  private make(group: string, given: readonly string[], key: string): Layout {
    const picks = [...given.keys()].filter((place) => !isExcluded(given[place] ?? "", this.excluded));
    const names = picks.map((place) => storable(given[place] ?? ""));
    const columns = new Map<string, Column[]>();
    for (const [at, name] of names.entries()) {
      const { metric, instance } = splitName(name);
      const ofMetric = columns.get(metric) ?? [];
      ofMetric.push({ instance, at });
      columns.set(metric, ofMetric);
    }
    const layout = { group, names, picks: picks.length < given.length ? picks : undefined, columns };
    this.byContent.set(key, layout);
    this.nameCount += given.length;
    this.textLength += key.length;
    return layout;
  }
}
