// Follows the keys by which GLUE's entries refer to each other. Like LDAP, it ignores letter case.

import { type Entry, hasClass, valuesOf } from "../ldif/entry.ts";

export function firstOf(entry: Entry | undefined, name: string): string | undefined {
  return (entry && valuesOf(entry, name)[0]?.trim()) || undefined;
}

/** The values of several attributes, each once. */
export function keysOf(entry: Entry, ...names: string[]): string[] {
  const values = names.flatMap((name) => valuesOf(entry, name)).map((value) => value.trim());
  return [...new Map(values.map((value) => [value.toLowerCase(), value])).values()];
}

/** Of a key such as `GlueClusterUniqueID=a`, the `a`. */
export function targetsOf(entry: Entry, attribute: string, target: string): string[] {
  const prefix = `${target.toLowerCase()}=`;
  const keys = keysOf(entry, attribute).filter((key) => key.toLowerCase().startsWith(prefix));
  return keys.map((key) => key.slice(prefix.length).trim());
}

/** Finds the entries of a class by any of their keys. */
export function indexBy(
  entries: readonly Entry[],
  objectClass: string,
  keys: (entry: Entry) => readonly string[],
): (key: string | undefined) => readonly Entry[] {
  const byKey = new Map<string, Entry[]>();
  for (const entry of entries.filter((candidate) => hasClass(candidate, objectClass))) {
    for (const key of keys(entry)) {
      const found = byKey.get(key.toLowerCase()) ?? [];
      found.push(entry);
      byKey.set(key.toLowerCase(), found);
    }
  }
  return (key) => byKey.get(key?.toLowerCase() ?? "") ?? [];
}

/** The entries of a class, by their identifiers. Of two with the same one, the first counts. */
export function identified(
  entries: readonly Entry[],
  objectClass: string,
  attribute: string,
  warn: (warning: string) => void,
): [id: string, entry: Entry][] {
  const byId = new Map<string, [string, Entry]>();
  for (const entry of entries.filter((candidate) => hasClass(candidate, objectClass))) {
    const id = firstOf(entry, attribute);
    if (id === undefined) warn(`${entry.dn} has no ${attribute}`);
    else if (byId.has(id.toLowerCase())) warn(`${attribute} ${id} is published twice; the first counts`);
    else byId.set(id.toLowerCase(), [id, entry]);
  }
  return [...byId.values()];
}
