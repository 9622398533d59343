// Finds GLUE entries in a server or a file. A top-level BDII has a whole grid, so it is asked only for what is needed.

import { AndFilter, EqualityFilter, type Filter, OrFilter, SubstringFilter } from "ldapts";
import { keysOf } from "../../info/glue/entry-index.ts";
import type { LdapConnection } from "../../info/ldap/connection.ts";
import { type Entry, hasClass } from "../../info/ldif/entry.ts";

export interface Clause {
  readonly attribute: string;
  readonly value: string;
  readonly isPrefix?: boolean;
}

export interface Lookup {
  /** The entries of a class that meet any of the clauses. */
  where(objectClass: string, clauses: readonly Clause[]): Promise<Entry[]>;
  /** Every entry of a class, with at least these attributes; default: all of them. */
  all(objectClass: string, attributes?: string[]): Promise<Entry[]>;
}

/** A server bounds the size of an anonymous request. */
const CLAUSES_A_SEARCH = 200;

export function anyOf(attribute: string, values: readonly string[]): Clause[] {
  return [...new Set(values)].map((value) => ({ attribute, value }));
}

export function lookupInServer(connection: LdapConnection, base: string): Lookup {
  const ofClass = (value: string): Filter => new EqualityFilter({ attribute: "objectClass", value });
  const filterOf = ({ attribute, value, isPrefix }: Clause): Filter =>
    isPrefix ? new SubstringFilter({ attribute, initial: value }) : new EqualityFilter({ attribute, value });
  return {
    all: (objectClass, attributes) => connection.search(base, "sub", ofClass(objectClass), attributes),
    async where(objectClass, clauses) {
      const found = new Map<string, Entry>();
      for (let start = 0; start < clauses.length; start += CLAUSES_A_SEARCH) {
        const some = new OrFilter({ filters: clauses.slice(start, start + CLAUSES_A_SEARCH).map(filterOf) });
        const entries = await connection.search(base, "sub", new AndFilter({ filters: [ofClass(objectClass), some] }));
        for (const entry of entries) found.set(entry.dn, entry);
      }
      return [...found.values()];
    },
  };
}

export function lookupInEntries(entries: readonly Entry[]): Lookup {
  const ofClass = (objectClass: string): Entry[] => entries.filter((entry) => hasClass(entry, objectClass));
  return {
    all: async (objectClass) => ofClass(objectClass),
    async where(objectClass, clauses) {
      const tests = [...new Set(clauses.map(({ attribute }) => attribute))].map((name) => testOf(name, clauses));
      return ofClass(objectClass).filter((entry) => tests.some((test) => test(entry)));
    },
  };
}

function testOf(attribute: string, clauses: readonly Clause[]): (entry: Entry) => boolean {
  const own = clauses.filter((clause) => clause.attribute === attribute);
  const values = new Set(own.map(({ value }) => value.toLowerCase()));
  const prefixes = own.filter(({ isPrefix }) => isPrefix).map(({ value }) => value.toLowerCase());
  const isWanted = (value: string): boolean => values.has(value) || prefixes.some((start) => value.startsWith(start));
  return (entry) => keysOf(entry, attribute).some((value) => isWanted(value.toLowerCase()));
}
