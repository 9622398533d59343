// Every node's inventory, kept in memory and in the store, from its readings and its facts.

import type { Clock } from "../../base/clock.ts";
import { compareNodeNames } from "../../base/hostlist.ts";
import type { InventoryReading } from "../../contracts/inventory-reading.ts";
import type { Facts } from "../../contracts/readings.ts";
import type { Store } from "../../store/store.ts";
import { isFromPlugin, isStillThere, valuesInFacts } from "./facts.ts";
import { covers } from "./keys.ts";
import { type Change, type InventoryRecord, isUnasked, isUnread, READING, type Revision, revise } from "./record.ts";
import { deleteNode, loadRecords, save } from "./tables.ts";

export interface BookOptions {
  readonly store: Store;
  readonly clock: Clock;
  /** Patterns of the keys that are not kept. */
  ignored(): readonly string[];
  /** Called once changes are in the store. */
  changed(): void;
}

/** A node always has these, so one that appears comes from a newer agent. */
function isCpuDetail(key: string): boolean {
  return /^cpu\.(vendor|architecture|mhz|bogomips)$/.test(key);
}

export class InventoryBook {
  private readonly records = new Map<string, InventoryRecord>();
  private sorted: InventoryRecord[] | undefined;
  private readonly unsaved = new Set<InventoryRecord>();
  private unsavedChanges: Change[] = [];
  private writing: Promise<unknown> = Promise.resolve();

  private constructor(private readonly options: BookOptions) {}

  static async load(options: BookOptions): Promise<InventoryBook> {
    const book = new InventoryBook(options);
    for (const record of await loadRecords(options.store)) book.records.set(record.node, record);
    return book;
  }

  get(node: string): InventoryRecord | undefined {
    return this.records.get(node);
  }

  /** In the order of their names. */
  all(): readonly InventoryRecord[] {
    this.sorted ??= [...this.records.values()].sort((a, b) => compareNodeNames(a.node, b.node));
    return this.sorted;
  }

  /** One that has waited in a spool may have been overtaken. */
  takeReading(node: string, reading: InventoryReading, sent: { time: number; replayed: boolean }): void {
    const record = this.recordOf(node);
    const { latest } = record;
    if (sent.replayed && latest !== undefined && sent.time < latest.time) return;
    const { values, ...about } = reading;
    record.latest = { ...about, time: sent.time };
    if (JSON.stringify({ ...latest, time: sent.time }) !== JSON.stringify(record.latest)) this.unsaved.add(record);
    this.apply(record, READING, {
      values,
      isUnknown: (key) => !isUnasked(reading, key) && (reading.settling || isUnread(reading, key)),
      isSilent: (key, how) =>
        how === "went" ? isUnasked(reading, key) : isUnread(latest, key) || isUnasked(latest, key) || isCpuDetail(key),
    });
  }

  /** `produced` are the message types of the plugins that the node is to run. */
  takeFacts(node: string, facts: Facts, produced: readonly string[]): void {
    const record = this.recordOf(node);
    const read = record.parts[READING]?.values ?? {};
    const sources = valuesInFacts(facts, read, produced);
    for (const source of new Set([...sources.keys(), ...Object.keys(record.parts)])) {
      if (source === READING) continue;
      this.apply(record, source, {
        values: sources.get(source) ?? {},
        isUnknown: (key) => isStillThere(source, key, read),
        isSilent: () => !isFromPlugin(source) || !sources.has(source),
      });
    }
  }

  /** Resolves once all that has been taken is in the store. What fails is written with the next. */
  flush(): Promise<void> {
    return this.inTurn(async () => {
      const [records, changes] = [[...this.unsaved], this.unsavedChanges];
      if (records.length === 0) return;
      this.unsaved.clear();
      this.unsavedChanges = [];
      try {
        await save(this.options.store, records, changes);
      } catch (error) {
        for (const record of records) this.unsaved.add(record);
        this.unsavedChanges = [...changes, ...this.unsavedChanges];
        throw error;
      }
      if (changes.length > 0) this.options.changed();
    });
  }

  forget(node: string): Promise<void> {
    const record = this.records.get(node);
    if (record) this.unsaved.delete(record);
    this.unsavedChanges = this.unsavedChanges.filter((change) => change.node !== node);
    this.records.delete(node);
    this.sorted = undefined;
    return this.inTurn(() => deleteNode(this.options.store, node));
  }

  private inTurn(write: () => Promise<void>): Promise<void> {
    const done = this.writing.then(write);
    this.writing = done.catch(() => {});
    return done;
  }

  private recordOf(node: string): InventoryRecord {
    let record = this.records.get(node);
    if (record === undefined) {
      record = { node, parts: {}, latest: undefined };
      this.records.set(node, record);
      this.sorted = undefined;
    }
    return record;
  }

  private apply(record: InventoryRecord, source: string, revision: Revision): void {
    const ignored = this.options.ignored();
    const isIgnored = (key: string): boolean => ignored.some((pattern) => covers(pattern, key));
    const kept: Revision = {
      values: Object.fromEntries(Object.entries(revision.values).filter(([key]) => !isIgnored(key))),
      isUnknown: (key) => !isIgnored(key) && revision.isUnknown(key),
      isSilent: (key, how) => isIgnored(key) || revision.isSilent(key, how),
    };
    const changes = revise(record, source, kept, this.options.clock.now());
    if (changes === undefined) return;
    this.unsaved.add(record);
    this.unsavedChanges.push(...changes);
  }
}
