// All that heat, power and maintenance remember. A change is stored whole, with its events, before anything acts on it.

import { Turns } from "../../base/turns.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Migrations, Store } from "../../store/store.ts";
import type { Parking } from "../plan.ts";
import { type Heat, NO_HEAT } from "./heat.ts";
import { isUnderWay, type Maintenance } from "./maintenance.ts";
import type { Order, OrderChanges } from "./order.ts";

type Kind = "heat" | "order" | "maintenance";
type Tables = { power_state: { kind: Kind; name: string; body: string } };

export const powerMigrations: Migrations = {
  "power-001-state": {
    up: (store) =>
      store.schema
        .createTable("power_state")
        .addColumn("kind", "text", (column) => column.notNull())
        .addColumn("name", "text", (column) => column.notNull())
        .addColumn("body", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("power_state_key", ["kind", "name"])
        .execute(),
  },
};

export interface Change {
  readonly heat?: Heat;
  readonly orders?: OrderChanges;
  readonly maintenances?: ReadonlyMap<string, Maintenance | undefined>;
  readonly events?: readonly NewEvent[];
}

export class PowerState {
  heat = NO_HEAT;
  readonly orders = new Map<string, Order>();
  readonly maintenances = new Map<string, Maintenance>();
  private underWay = new Map<string, Maintenance[]>();
  private readonly turns = new Turns();

  private constructor(
    private readonly events: EventWriter,
    private readonly changed: () => void,
  ) {}

  /** `now` is on this process's monotonic clock. */
  static async load(store: Store, events: EventWriter, now: number, changed: () => void): Promise<PowerState> {
    const state = new PowerState(events, changed);
    for (const { kind, name, body } of await store
      .withTables<Tables>()
      .selectFrom("power_state")
      .selectAll()
      .execute()) {
      const document = JSON.parse(body);
      if (kind === "order") state.orders.set(name, document);
      else if (kind === "maintenance") state.maintenances.set(name, document);
      else
        state.heat = { ...document, enteredAt: now, coolAt: undefined, blindAt: document.toldBlind ? now : undefined };
    }
    state.indexMaintenances();
    return state;
  }

  /** Whatever reads the state in order to change it runs in here. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    return this.turns.take(work);
  }

  async commit({ heat = this.heat, orders = new Map(), maintenances = new Map(), events = [] }: Change): Promise<void> {
    if (heat === this.heat && orders.size + maintenances.size + events.length === 0) return;
    await this.events.commit(events, async (transaction) => {
      if (heat !== this.heat) await save(transaction, "heat", "site", heat);
      for (const [node, order] of orders) await save(transaction, "order", node, order);
      for (const [id, plan] of maintenances) await save(transaction, "maintenance", id, plan);
    });
    this.heat = heat;
    apply(orders, this.orders);
    apply(maintenances, this.maintenances);
    if (maintenances.size > 0) this.indexMaintenances();
    this.changed();
  }

  /** Those that are under way. */
  maintenancesOf(node: string): readonly Maintenance[] {
    return this.underWay.get(node) ?? [];
  }

  /** Why an order or a maintenance keeps the node out. */
  parkingOf(node: string): Parking | undefined {
    const order = this.orders.get(node);
    if (order && order.phase !== "verifying") {
      return { id: order.cause, message: order.reason, switchedOn: order.goal === "on" };
    }
    const [plan] = this.maintenancesOf(node);
    return plan && { id: "maintenance", message: plan.reason };
  }

  private indexMaintenances(): void {
    this.underWay = new Map();
    for (const plan of [...this.maintenances.values()].filter(isUnderWay)) {
      for (const node of plan.nodes) this.underWay.set(node, [...this.maintenancesOf(node), plan]);
    }
  }
}

function apply<Value>(changes: ReadonlyMap<string, Value | undefined>, target: Map<string, Value>): void {
  for (const [name, value] of changes) {
    if (value === undefined) target.delete(name);
    else target.set(name, value);
  }
}

async function save(store: Store, kind: Kind, name: string, document: object | undefined): Promise<void> {
  const tables = store.withTables<Tables>();
  if (document === undefined) {
    await tables.deleteFrom("power_state").where("kind", "=", kind).where("name", "=", name).execute();
    return;
  }
  const body = JSON.stringify(document);
  await tables
    .insertInto("power_state")
    .values({ kind, name, body })
    .onConflict((conflict) => conflict.columns(["kind", "name"]).doUpdateSet({ body }))
    .execute();
}
