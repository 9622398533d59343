// Makes a server hold the wanted entries, by sending differences. It lasts for one connection: what it remembers of the
// server is then read anew.

import { DroverError } from "../../base/errors.ts";
import { dnKey, parseDn } from "../ldif/dn.ts";
import { type Entry, valuesOf } from "../ldif/entry.ts";
import { type LdapConnection, LdapRefusal } from "./connection.ts";
import { containersOf } from "./layout.ts";
import type { Ledger } from "./ledger.ts";

export class Mirror {
  /** By `dnKey`; undefined for an entry that is absent. */
  private readonly known = new Map<string, Entry | undefined>();
  private readonly keys = new Map<string, string>();
  private faults: string[] = [];

  constructor(
    private readonly connection: LdapConnection,
    private readonly ledger: Ledger,
  ) {}

  /** Bases are shared with whoever else writes below them, so they are made if absent, and never changed. */
  async makeBase(base: string): Promise<void> {
    const absent: Entry[] = [];
    for (const container of containersOf(base)) {
      if (await this.lookUp(container.dn)) break;
      absent.unshift(container);
    }
    for (const container of absent) {
      // What is above a database's suffix cannot be made, and need not be.
      const fault = await refusalIn(this.add(container));
      if (fault !== undefined && container === absent.at(-1)) throw new DroverError(`${base} cannot be made: ${fault}`);
    }
  }

  /** `wanted` has parents first. An entry that is refused holds up no other, and is reported at the end. */
  async update(wanted: readonly Entry[]): Promise<void> {
    this.faults = [];
    // The old go first, so that a renamed queue is never counted twice.
    await this.removeAllBut(new Set(wanted.map(({ dn }) => this.keyOf(dn))));
    const absent: Entry[] = [];
    for (const entry of wanted) {
      const present = await this.lookUp(entry.dn);
      if (!present) absent.push(entry);
      else if (this.ledger.names.has(this.keyOf(entry.dn))) await this.attempt(entry.dn, this.modify(present, entry));
      else
        this.faults.push(`${entry.dn} was not written by this head, and is left alone; delete it, or change the base`);
    }
    await this.addAll(absent);
    const [first, ...more] = this.faults;
    if (first !== undefined) throw new DroverError(more.length > 0 ? `${first} (and ${more.length} more)` : first);
  }

  private async removeAllBut(kept: ReadonlySet<string>): Promise<void> {
    const unwanted = [...this.ledger.names].filter(([key]) => !kept.has(key));
    unwanted.sort(([, a], [, b]) => parseDn(b).length - parseDn(a).length);
    const removed: string[] = [];
    for (const [key, dn] of unwanted) {
      if (!(await this.attempt(dn, this.connection.remove(dn)))) continue;
      this.known.set(key, undefined);
      removed.push(dn);
    }
    this.ledger.change([], removed);
  }

  private async addAll(entries: readonly Entry[]): Promise<void> {
    const names = entries.map(({ dn }) => dn);
    this.ledger.change(names, []);
    const refused: string[] = [];
    for (const entry of entries) {
      if (!(await this.attempt(entry.dn, this.add(entry)))) refused.push(entry.dn);
    }
    this.ledger.change([], refused);
  }

  private keyOf(dn: string): string {
    const key = this.keys.get(dn) ?? dnKey(dn);
    this.keys.set(dn, key);
    return key;
  }

  private async lookUp(dn: string): Promise<Entry | undefined> {
    const key = this.keyOf(dn);
    if (!this.known.has(key)) this.known.set(key, (await this.connection.search(dn, "base"))[0]);
    return this.known.get(key);
  }

  private async add(entry: Entry): Promise<void> {
    await this.connection.add(entry);
    this.known.set(this.keyOf(entry.dn), entry);
  }

  private async modify(present: Entry, wanted: Entry): Promise<void> {
    const changes = new Map(
      [...wanted.attributes].filter(([name, values]) => !sameSet(values, valuesOf(present, name))),
    );
    for (const name of present.attributes.keys()) {
      if (valuesOf(wanted, name).length === 0) changes.set(name, []);
    }
    if (changes.size > 0) await this.connection.replace(wanted.dn, changes);
    this.known.set(this.keyOf(wanted.dn), wanted);
  }

  /** False if the server refuses. */
  private async attempt(dn: string, request: Promise<void>): Promise<boolean> {
    const fault = await refusalIn(request);
    if (fault !== undefined) this.faults.push(`${dn}: ${fault}`);
    return fault === undefined;
  }
}

/** Rejects only if the connection has failed. */
async function refusalIn(request: Promise<void>): Promise<string | undefined> {
  try {
    await request;
    return undefined;
  } catch (error) {
    if (error instanceof LdapRefusal) return error.message;
    throw error;
  }
}

function sameSet(some: readonly string[], others: readonly string[]): boolean {
  const present = new Set(others);
  return some.length === others.length && some.every((value) => present.has(value));
}
