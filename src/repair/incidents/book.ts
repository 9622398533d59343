// The incidents that are not over, in memory, and the table that has them all. A change holds at once, and is stored
// with its events in one transaction; what could not be stored is tried again with the next.

import type { NewEvent } from "../../contracts/events.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Migrations, Store } from "../../store/store.ts";
import { type Incident, isOver } from "./incident.ts";

type Tables = {
  incidents: { id: number; over: number; body: string };
  /** One row. */
  own_symptoms: { body: string };
};

export const incidentMigrations: Migrations = {
  "incidents-001-incidents": {
    async up(store) {
      await store.schema
        .createTable("incidents")
        .addColumn("id", "integer", (column) => column.primaryKey())
        .addColumn("over", "integer", (column) => column.notNull())
        .addColumn("body", "text", (column) => column.notNull())
        .execute();
      await store.schema
        .createTable("own_symptoms")
        .addColumn("body", "text", (column) => column.notNull())
        .execute();
    },
  },
};

export class IncidentBook {
  private readonly current = new Map<number, Incident>();
  private readonly unsaved = new Set<number>();
  private unsavedEvents: NewEvent[] = [];
  private unsavedOwn: readonly string[] | undefined;
  private saving: Promise<unknown> = Promise.resolve();
  private lastId = 0;

  private constructor(
    private readonly store: Store,
    private readonly events: EventWriter,
  ) {}

  static async load(store: Store, events: EventWriter): Promise<IncidentBook> {
    const book = new IncidentBook(store, events);
    const incidents = store.withTables<Tables>().selectFrom("incidents");
    for (const { id, body } of await incidents.selectAll().where("over", "=", 0).orderBy("id").execute()) {
      book.current.set(id, JSON.parse(body));
    }
    book.lastId = (await incidents.select("id").orderBy("id", "desc").limit(1).executeTakeFirst())?.id ?? 0;
    return book;
  }

  async loadOwn(): Promise<Set<string>> {
    const row = await this.store.withTables<Tables>().selectFrom("own_symptoms").selectAll().executeTakeFirst();
    return new Set(row ? JSON.parse(row.body) : []);
  }

  newId(): number {
    this.lastId += 1;
    return this.lastId;
  }

  /** Oldest first. With them are the closed ones that have a partition to resume. */
  unfinished(): Incident[] {
    return [...this.current.values()];
  }

  live(): Incident[] {
    return this.unfinished().filter(({ state }) => state !== "closed");
  }

  get(id: number): Incident | undefined {
    return this.current.get(id);
  }

  async find(id: number): Promise<Incident | undefined> {
    const select = this.store.withTables<Tables>().selectFrom("incidents").select("body").where("id", "=", id);
    const row = this.current.has(id) ? undefined : await select.executeTakeFirst();
    return this.current.get(id) ?? (row && JSON.parse(row.body));
  }

  /** Newest first. */
  async latest(limit: number): Promise<Incident[]> {
    const select = this.store.withTables<Tables>().selectFrom("incidents").selectAll();
    const rows = await select.orderBy("id", "desc").limit(limit).execute();
    const stored = rows.filter(({ id }) => !this.current.has(id)).map(({ body }): Incident => JSON.parse(body));
    return [...stored, ...this.current.values()].sort((a, b) => b.id - a.id).slice(0, limit);
  }

  put(incident: Incident, ...events: readonly NewEvent[]): void {
    this.current.set(incident.id, incident);
    this.unsaved.add(incident.id);
    this.unsavedEvents.push(...events);
  }

  putOwn(symptoms: readonly string[]): void {
    this.unsavedOwn = symptoms;
  }

  /** Resolves once all that has been put would survive a crash. */
  save(): Promise<void> {
    const result = this.saving.then(() => this.write());
    this.saving = result.catch(() => {});
    return result;
  }

  private async write(): Promise<void> {
    const incidents = [...this.unsaved].flatMap((id) => this.current.get(id) ?? []);
    const events = [...this.unsavedEvents];
    const own = this.unsavedOwn;
    if (incidents.length === 0 && own === undefined) return;
    await this.events.commit(events, async (transaction) => {
      const tables = transaction.withTables<Tables>();
      for (const incident of incidents) {
        const columns = { over: Number(isOver(incident)), body: JSON.stringify(incident) };
        await tables
          .insertInto("incidents")
          .values({ id: incident.id, ...columns })
          .onConflict((conflict) => conflict.column("id").doUpdateSet(columns))
          .execute();
      }
      if (own === undefined) return;
      await tables.deleteFrom("own_symptoms").execute();
      await tables
        .insertInto("own_symptoms")
        .values({ body: JSON.stringify(own) })
        .execute();
    });
    this.unsavedEvents = this.unsavedEvents.slice(events.length);
    if (this.unsavedOwn === own) this.unsavedOwn = undefined;
    for (const incident of incidents.filter((each) => this.current.get(each.id) === each)) {
      this.unsaved.delete(incident.id);
      if (isOver(incident)) this.current.delete(incident.id);
    }
  }
}
