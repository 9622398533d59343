// An entry of an LDAP directory, whether it is written as LDIF, read from LDIF or found by a search.

export interface Entry {
  /** As RFC 4514 writes it. */
  readonly dn: string;
  /** By name as spelt, in order. Names differ in more than their letter case, and each has a value. */
  readonly attributes: ReadonlyMap<string, readonly string[]>;
}

/** LDAP ignores the case of names. */
export function valuesOf({ attributes }: Entry, name: string): readonly string[] {
  const spelt = attributes.get(name);
  if (spelt) return spelt;
  const wanted = name.toLowerCase();
  for (const [candidate, values] of attributes) {
    if (candidate.length === wanted.length && candidate.toLowerCase() === wanted) return values;
  }
  return [];
}

export function hasClass(entry: Entry, objectClass: string): boolean {
  return valuesOf(entry, "objectClass").some((name) => name.toLowerCase() === objectClass.toLowerCase());
}

/** The name of an entry below `parent`. */
export function childDn(attribute: string, value: string, parent: string): string {
  return `${formatRdn(attribute, value)},${parent}`;
}

export function formatRdn(attribute: string, value: string): string {
  const hex = (character: string): string => `\\${character.charCodeAt(0).toString(16).padStart(2, "0").toUpperCase()}`;
  return `${attribute}=${value.replace(/[,+"\\<>;=]|^[ #]| $|[^ -\u{10ffff}]/gu, hex)}`;
}
