// What Drover has lately done to each node: what rate limits and the holding of repeat offenders count.

import type { Clock } from "../base/clock.ts";
import type { Store } from "../store/store.ts";
import { LONGEST_WINDOW_MS } from "./settings.ts";

/** `return`: it was resumed after a fault. `release`: a person has given it a fresh start. */
export type DeedKind = "reboot" | "power-cycle" | "return" | "in-place" | "release";

export interface Deed {
  readonly kind: DeedKind;
  readonly check?: string;
}

export interface PastDeed extends Deed {
  readonly node: string;
  readonly ageMs: number;
}

type Entry = Deed & { readonly at: number };
type Tables = { repair_deeds: { node: string; kind: DeedKind; check_id: string | null; time: number } };

export class Ledger {
  /** Oldest first, on the monotonic clock: the wall clock is trusted only across a restart. */
  private readonly entries = new Map<string, Entry[]>();

  private constructor(private readonly clock: Clock) {}

  static async load(store: Store, clock: Clock): Promise<Ledger> {
    const ledger = new Ledger(clock);
    const rows = await store.withTables<Tables>().selectFrom("repair_deeds").selectAll().orderBy("time").execute();
    for (const { node, kind, check_id, time } of rows) {
      ledger.add(node, { kind, check: check_id ?? undefined }, Math.max(0, clock.now() - time));
    }
    return ledger;
  }

  /** `add` follows once the transaction has been committed. */
  async save(transaction: Store, node: string, { kind, check }: Deed): Promise<void> {
    const tables = transaction.withTables<Tables>();
    const time = this.clock.now();
    await tables
      .deleteFrom("repair_deeds")
      .where("time", "<", time - LONGEST_WINDOW_MS)
      .execute();
    await tables
      .insertInto("repair_deeds")
      .values({ node, kind, check_id: check ?? null, time })
      .execute();
  }

  add(node: string, deed: Deed, ageMs = 0): void {
    const now = this.clock.monotonic();
    const kept = (this.entries.get(node) ?? []).filter(({ at }) => now - at < LONGEST_WINDOW_MS);
    this.entries.set(node, [...kept, { ...deed, at: now - ageMs }]);
  }

  /** Since the node's last release. */
  count(node: string, withinMs: number, matches: (deed: Deed) => boolean): number {
    const entries = this.entries.get(node) ?? [];
    const since = this.clock.monotonic() - withinMs;
    const fresh = entries.slice(entries.findLastIndex(({ kind }) => kind === "release") + 1);
    return fresh.filter((entry) => entry.at > since && matches(entry)).length;
  }

  /** Of all nodes. A release does not undo these. */
  *all(kind: DeedKind): Generator<PastDeed> {
    const now = this.clock.monotonic();
    for (const [node, entries] of this.entries) {
      for (const { at, ...deed } of entries) {
        if (deed.kind === kind) yield { ...deed, node, ageMs: now - at };
      }
    }
  }
}
