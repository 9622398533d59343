// The entries that this head has put into a server. In a server that others use too, it touches no others.

import * as z from "zod";
import { writeFileAtomic } from "../../base/files.ts";
import { readJsonFile } from "../../base/json-file.ts";
import { dnKey } from "../ldif/dn.ts";

export class Ledger {
  private byKey: ReadonlyMap<string, string>;

  /** Without a path it lasts as long as this process. */
  constructor(private readonly path?: string) {
    const saved = path === undefined ? undefined : readJsonFile(path, z.array(z.string()));
    this.byKey = new Map(saved?.map((dn) => [dnKey(dn), dn]));
  }

  /** By `dnKey`. */
  get names(): ReadonlyMap<string, string> {
    return this.byKey;
  }

  /** An entry is claimed before it is added, so that no crash leaves one without an owner. */
  change(claimed: readonly string[], released: readonly string[]): void {
    const next = new Map(this.byKey);
    for (const dn of claimed) next.set(dnKey(dn), dn);
    for (const dn of released) next.delete(dnKey(dn));
    if (next.size === this.byKey.size && [...next.keys()].every((key) => this.byKey.has(key))) return;
    if (this.path !== undefined) writeFileAtomic(this.path, `${JSON.stringify([...next.values()], null, 2)}\n`);
    this.byKey = next;
  }
}
