// The released plugins, in memory and in the store. A change is stored, with its history and events, before it counts.

import type { Clock } from "../../base/clock.ts";
import { oneLine } from "../../base/text.ts";
import { Turns } from "../../base/turns.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { PluginChange } from "../../contracts/plugin-api.ts";
import type { PluginDescription } from "../../contracts/plugin-protocol.ts";
import type { Release } from "../../contracts/plugins.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Store } from "../../store/store.ts";
import type { Groups } from "./placements.ts";
import { assignedVersions, type PluginRecord, type Version, versionFor, versionOf } from "./plugin-record.ts";
import type { PluginTables } from "./tables.ts";

export interface BookOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
  groups(): Groups;
  changed(): void;
}

/** A line of the history. Each is an event too. */
export type Entry = Omit<PluginChange, "time"> & Pick<NewEvent, "type" | "severity">;

const HISTORY_LIMIT = 200;

export class PluginBook {
  private readonly turns = new Turns();

  private constructor(
    private readonly records: Map<string, PluginRecord>,
    private readonly options: BookOptions,
  ) {}

  static async load(options: BookOptions): Promise<PluginBook> {
    const tables = options.store.withTables<PluginTables>();
    const rows = await tables
      .selectFrom("plugin_versions")
      .select(["name", "version", "hash", "bytes", "files", "launch", "description", "actor", "added_at"])
      .orderBy("version")
      .execute();
    const records = new Map<string, PluginRecord>();
    for (const { name, state } of await tables.selectFrom("plugins").selectAll().execute()) {
      const versions = rows
        .filter((row) => row.name === name)
        .map(({ name: _, launch, description, added_at: addedAt, ...row }) => ({
          ...row,
          launch: JSON.parse(launch),
          description: JSON.parse(description),
          addedAt,
        }));
      records.set(name, { name, versions, state: JSON.parse(state) });
    }
    return new PluginBook(records, options);
  }

  get(name: string): PluginRecord | undefined {
    return this.records.get(name);
  }

  /** By name, so that a node's settings do not depend on the order of loading. */
  all(): PluginRecord[] {
    return [...this.records.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  assignedTo(node: string): Release[] {
    const groups = this.options.groups();
    return this.all().flatMap((record) => {
      const assigned = versionOf(record, versionFor(record.state, node, groups));
      if (!assigned) return [];
      const { version, hash, launch, description } = assigned;
      return [{ name: record.name, version, hash, launch, description, generation: record.state.generation }];
    });
  }

  inPlay(): Map<string, PluginDescription[]> {
    const kept = this.all().filter(({ state }) => !state.removed);
    return new Map(
      kept.map((record) => {
        const versions = new Set([...assignedVersions(record), ...record.versions.slice(-1)]);
        return [record.name, [...versions].map(({ description }) => description)];
      }),
    );
  }

  /** Whatever reads a record and saves another does so in here, so that no change is lost. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.turns.take(work);
  }

  async save(record: PluginRecord, entries: readonly Entry[], added?: Version & { bundle: Buffer }): Promise<void> {
    const { name } = record;
    const time = this.options.clock.now();
    const state = JSON.stringify(record.state);
    const lines = entries.map((entry) => ({ ...entry, message: oneLine(entry.message, 2000) }));
    const events = lines.map(({ type, severity, actor, message }) => ({ type, severity, actor, message }));
    await this.options.events.commit(events, async (transaction) => {
      const tables = transaction.withTables<PluginTables>();
      await tables
        .insertInto("plugins")
        .values({ name, state })
        .onConflict((conflict) => conflict.column("name").doUpdateSet({ state }))
        .execute();
      for (const { action, version, target, actor, message } of lines) {
        await tables
          .insertInto("plugin_changes")
          .values({ name, time, action, version, target, actor, message })
          .execute();
      }
      if (!added) return;
      const { launch, description, addedAt, ...columns } = added;
      const texts = { launch: JSON.stringify(launch), description: JSON.stringify(description) };
      await tables
        .insertInto("plugin_versions")
        .values({ name, ...columns, ...texts, added_at: addedAt })
        .execute();
    });
    this.records.set(name, record);
    this.options.changed();
  }

  async bundleOf({ name, version }: Pick<Release, "name" | "version">): Promise<Buffer> {
    const { bundle } = await this.options.store
      .withTables<PluginTables>()
      .selectFrom("plugin_versions")
      .select("bundle")
      .where("name", "=", name)
      .where("version", "=", version)
      .executeTakeFirstOrThrow();
    return bundle;
  }

  /** Newest first. */
  async historyOf(name: string): Promise<PluginChange[]> {
    const rows = await this.options.store
      .withTables<PluginTables>()
      .selectFrom("plugin_changes")
      .select(["time", "action", "version", "target", "actor", "message"])
      .where("name", "=", name)
      .orderBy("id", "desc")
      .limit(HISTORY_LIMIT)
      .execute();
    return rows.map((row) => ({ ...row, time: new Date(row.time).toISOString() }));
  }
}
