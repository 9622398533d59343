// Everything that happened and was done, in one table.

import type { Generated, Insertable, Selectable } from "kysely";
import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { expandHostlist } from "../base/hostlist.ts";
import type { Log } from "../base/log.ts";
import { oneLine } from "../base/text.ts";
import type { EventQuery, EventRecord } from "../contracts/api.ts";
import { type Envelope, HEAD } from "../contracts/envelope.ts";
import { EVENT, type NewEvent, type Occurrence, SEVERITIES, type Severity } from "../contracts/events.ts";
import { inBatches } from "../store/batches.ts";
import type { EventWriter } from "../store/event-writer.ts";
import { SharedCommits } from "../store/shared-commits.ts";
import type { Migrations, Store } from "../store/store.ts";

type EventTable = {
  id: Generated<number>;
  time: number;
  node: string | null;
  type: string;
  severity: Severity;
  message: string;
  check_id: string | null;
  actor: string | null;
  /** Sender, incarnation and sequence of the message that it came in, so that a redelivery adds nothing. */
  origin: string | null;
};
type Tables = { events: EventTable };

interface Write {
  readonly rows: readonly Insertable<EventTable>[];
  readonly change?: (transaction: Store) => Promise<void>;
}

export const eventMigrations: Migrations = {
  "archive-001-events": {
    async up(store) {
      await store.schema
        .createTable("events")
        .addColumn("id", "integer", (column) => column.primaryKey().autoIncrement())
        .addColumn("time", "bigint", (column) => column.notNull())
        .addColumn("node", "text")
        .addColumn("type", "text", (column) => column.notNull())
        .addColumn("severity", "text", (column) => column.notNull())
        .addColumn("message", "text", (column) => column.notNull())
        .addColumn("check_id", "text")
        .addColumn("actor", "text")
        .addColumn("origin", "text", (column) => column.unique())
        .execute();
      await store.schema.createIndex("events_by_time").on("events").columns(["time", "id"]).execute();
      await store.schema.createIndex("events_by_node").on("events").columns(["node", "time", "id"]).execute();
    },
  },
};

const MAX_MESSAGE_LENGTH = 2000;
const DEFAULT_LIMIT = 200;
const MAX_NODES_A_QUERY = 20_000;
/** Begins the origin of an imported event. No sender's name has a colon. */
const IMPORTED = "import:";

export class EventLog implements EventWriter {
  private readonly listeners = new Set<(event: EventRecord) => void>();
  private readonly writes: SharedCommits<Write>;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    this.writes = new SharedCommits(store, (transaction, writes) => this.insert(transaction, writes));
  }

  /** Hears each event once it is stored. Call the result to stop. */
  listen(listener: (event: EventRecord) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  commit(events: readonly NewEvent[], change?: (transaction: Store) => Promise<void>): Promise<void> {
    const time = this.clock.now();
    return this.writes.add({ rows: events.map((event) => rowOf(event, time, null)), change });
  }

  record(event: NewEvent): void {
    this.commit([event]).catch((error: unknown) => this.log.error(`an event could not be stored: ${messageOf(error)}`));
  }

  take({ type, time, sender, incarnation, sequence, payload }: Envelope<Occurrence>): Promise<void> {
    const claims = sender === HEAD ? payload : { ...payload, node: sender, actor: undefined };
    const event = { ...claims, type: type.slice(EVENT.name.length + 1) || EVENT.name };
    // A node whose clock runs ahead must not stay at the top of every list.
    return this.writes.add({
      rows: [rowOf(event, Math.min(time, this.clock.now()), `${sender} ${incarnation} ${sequence}`)],
    });
  }

  /** The newest that match, oldest first; with `after`, the first that were recorded after that one. */
  async find(query: EventQuery): Promise<EventRecord[]> {
    const tables = this.store.withTables<Tables>();
    const { node, type, severity, check, since, until, before, after, limit = DEFAULT_LIMIT } = query;
    let select = tables.selectFrom("events").selectAll().limit(limit);
    if (node !== undefined) select = select.where("node", "in", expandHostlist(node, MAX_NODES_A_QUERY));
    if (severity !== undefined) select = select.where("severity", "in", SEVERITIES.slice(SEVERITIES.indexOf(severity)));
    if (since !== undefined) select = select.where("time", ">=", Date.parse(since));
    if (until !== undefined) select = select.where("time", "<=", Date.parse(until));
    if (check !== undefined) select = select.where("check_id", "=", check);
    if (type !== undefined) {
      const below = `${type}.`;
      select = select.where(({ or, eb, fn, val }) =>
        or([eb("type", "=", type), eb(fn("substr", ["type", val(1), val(below.length)]), "=", below)]),
      );
    }
    if (before !== undefined) {
      const time = tables.selectFrom("events").select("time").where("id", "=", before);
      select = select.where(({ or, eb }) => or([eb("time", "<", time), eb("time", "=", time).and("id", "<", before)]));
    }
    if (after !== undefined) {
      // Whoever follows the log wants news, which an imported event is not.
      select = select.where((eb) => eb("origin", "is", null).or("origin", "not like", `${IMPORTED}%`));
      return (await select.where("id", ">", after).orderBy("id").execute()).map(recordOf);
    }
    return (await select.orderBy("time", "desc").orderBy("id", "desc").execute()).reverse().map(recordOf);
  }

  /** Resolves once nothing is being written. */
  settled(): Promise<void> {
    return this.writes.settled();
  }

  private async insert(transaction: Store, writes: readonly Write[]): Promise<() => void> {
    for (const { change } of writes) await change?.(transaction);
    const stored: EventRecord[] = [];
    for (const rows of inBatches(writes.flatMap((write) => write.rows))) {
      const added = await transaction
        .withTables<Tables>()
        .insertInto("events")
        .values(rows)
        .onConflict((conflict) => conflict.column("origin").doNothing())
        .returningAll()
        .execute();
      stored.push(...added.sort((a, b) => a.id - b.id).map(recordOf));
    }
    return () => {
      for (const event of stored) {
        for (const listener of this.listeners) listener(event);
      }
    };
  }
}

/** Stores events of the past, each once by its origin, and gives how many were new. No listener or follower gets them. */
export async function importEvents(
  store: Store,
  events: readonly (NewEvent & { readonly time: number; readonly origin: string })[],
): Promise<number> {
  let added = 0;
  for (const some of inBatches(events)) {
    const result = await store
      .withTables<Tables>()
      .insertInto("events")
      .values(some.map((event) => rowOf(event, event.time, IMPORTED + event.origin)))
      .onConflict((conflict) => conflict.column("origin").doNothing())
      .executeTakeFirst();
    added += Number(result.numInsertedOrUpdatedRows ?? 0);
  }
  return added;
}

function rowOf(event: NewEvent, time: number, origin: string | null): Insertable<EventTable> {
  const { type, severity, node = null, actor = null } = event;
  const check = event.check === undefined ? null : oneLine(event.check);
  return {
    time,
    node,
    type,
    severity,
    message: oneLine(event.message, MAX_MESSAGE_LENGTH),
    check_id: check,
    actor,
    origin,
  };
}

function recordOf({
  id,
  time,
  node,
  type,
  severity,
  message,
  check_id: check,
  actor,
}: Selectable<EventTable>): EventRecord {
  return { id, time: new Date(time).toISOString(), node, type, severity, message, check, actor };
}
