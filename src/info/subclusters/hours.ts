// The table `subcluster_hours`. A row is a running mean that is brought up to date each minute, so a restart loses nothing.

import type { CreateTableBuilder } from "kysely";
import { InputError } from "../../base/errors.ts";
import type { SubCluster, SubClusterHistoryQuery, SubClusterHour } from "../../contracts/site-model.ts";
import type { Migrations, Store } from "../../store/store.ts";

const CAPACITY_COLUMNS = {
  nodes: "nodes",
  usableNodes: "usable_nodes",
  slots: "slots",
  usableSlots: "usable_slots",
  freeSlots: "free_slots",
} as const;
const USAGE_COLUMNS = {
  loadOne: "load_one",
  loadFive: "load_five",
  loadFifteen: "load_fifteen",
  userPercent: "user_percent",
  systemPercent: "system_percent",
  idlePercent: "idle_percent",
  memoryBytes: "memory_bytes",
  memoryAvailableBytes: "memory_available_bytes",
  diskBytes: "disk_bytes",
  diskFreeBytes: "disk_free_bytes",
  receiveBytesPerSecond: "receive_bytes_per_second",
  transmitBytesPerSecond: "transmit_bytes_per_second",
  idleBogomips: "idle_bogomips",
} as const;

type Columns<Names, Value> = Record<Names[keyof Names] & string, Value>;
type Row = Columns<typeof CAPACITY_COLUMNS, number> &
  Columns<typeof USAGE_COLUMNS, number | null> & {
    sub_cluster: string;
    hour: number;
    sampled_at: number;
    /** The means of capacity are of so many samples, and those of usage of `heard_minutes`. */
    minutes: number;
    heard_minutes: number;
  };

const HOUR_MS = 3_600_000;
const DEFAULT_SPAN_MS = 24 * HOUR_MS;
const MAX_ROWS = 100_000;

export const subClusterMigrations: Migrations = {
  "info-001-subcluster-hours": {
    async up({ schema }) {
      let table: CreateTableBuilder<"subcluster_hours", string> = schema
        .createTable("subcluster_hours")
        .addColumn("sub_cluster", "text", (column) => column.notNull());
      for (const name of ["hour", "sampled_at", "minutes", "heard_minutes"]) {
        table = table.addColumn(name, "bigint", (column) => column.notNull());
      }
      for (const name of [...Object.values(CAPACITY_COLUMNS), ...Object.values(USAGE_COLUMNS)]) {
        table = table.addColumn(name, "double precision");
      }
      await table.addPrimaryKeyConstraint("subcluster_hours_once", ["hour", "sub_cluster"]).execute();
    },
  },
};

const tables = (store: Store) => store.withTables<{ subcluster_hours: Row }>();

/** A time that has been counted is not counted again. */
export async function addToHour(store: Store, subClusters: readonly SubCluster[], time: number): Promise<void> {
  const hour = time - (time % HOUR_MS);
  await tables(store)
    .transaction()
    .execute(async (transaction) => {
      const rows = await transaction.selectFrom("subcluster_hours").selectAll().where("hour", "=", hour).execute();
      for (const subCluster of subClusters) {
        const before = rows.find((row) => row.sub_cluster === subCluster.name);
        if (before && before.sampled_at >= time) continue;
        const row = { ...withSample(before, subCluster), sub_cluster: subCluster.name, hour, sampled_at: time };
        await transaction
          .insertInto("subcluster_hours")
          .values(row)
          .onConflict((conflict) => conflict.columns(["hour", "sub_cluster"]).doUpdateSet(row))
          .execute();
      }
    });
}

function withSample(before: Row | undefined, subCluster: SubCluster): Omit<Row, "sub_cluster" | "hour" | "sampled_at"> {
  const minutes = (before?.minutes ?? 0) + 1;
  const heardMinutes = (before?.heard_minutes ?? 0) + (subCluster.usage.loadOne === null ? 0 : 1);
  const moved = (mean: number | null | undefined, value: number, count: number): number =>
    mean === null || mean === undefined ? value : mean + (value - mean) / Math.max(count, 1);
  return {
    minutes,
    heard_minutes: heardMinutes,
    ...byColumn(CAPACITY_COLUMNS, (key, column) => moved(before?.[column], subCluster[key], minutes)),
    ...byColumn(USAGE_COLUMNS, (key, column) => {
      const value = subCluster.usage[key];
      return value === null ? (before?.[column] ?? null) : moved(before?.[column], value, heardMinutes);
    }),
  };
}

/** Oldest first. An hour that has begun by `until` and not ended by `since` is among them. */
export async function readHours(store: Store, query: SubClusterHistoryQuery, now: number): Promise<SubClusterHour[]> {
  const until = query.until === undefined ? now : Date.parse(query.until);
  const since = query.since === undefined ? until - DEFAULT_SPAN_MS : Date.parse(query.since);
  if (since > until) throw new InputError("since is later than until");
  const rows = await tables(store)
    .selectFrom("subcluster_hours")
    .selectAll()
    .where("hour", ">", since - HOUR_MS)
    .where("hour", "<=", until)
    .$if(query.name !== undefined, (select) => select.where("sub_cluster", "=", query.name ?? ""))
    .orderBy("hour")
    .orderBy("sub_cluster")
    .limit(MAX_ROWS + 1)
    .execute();
  if (rows.length > MAX_ROWS)
    throw new InputError(`that is more than ${MAX_ROWS} hours; name a sub-cluster or less time`);
  return rows.map((row) => ({
    subCluster: row.sub_cluster,
    hour: new Date(row.hour).toISOString(),
    ...byKey(CAPACITY_COLUMNS, row),
    ...byKey(USAGE_COLUMNS, row),
  }));
}

function byColumn<Names extends Record<string, string>, Value>(
  names: Names,
  make: (key: keyof Names, column: Names[keyof Names]) => Value,
): Columns<Names, Value> {
  const keys: (keyof Names)[] = Object.keys(names);
  return Object.fromEntries(keys.map((key) => [names[key], make(key, names[key])])) as Columns<Names, Value>;
}

function byKey<Names extends Record<string, keyof Row>>(
  names: Names,
  row: Row,
): { [Key in keyof Names]: Row[Names[Key]] } {
  const entries = Object.entries(names).map(([key, column]) => [key, row[column]]);
  return Object.fromEntries(entries);
}
