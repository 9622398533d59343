// The inventory: nodes' readings and facts go into the book, changes become events, and routes show it.

import { inventoryRoutes } from "../../api/inventory-routes.ts";
import { messageOf } from "../../base/errors.ts";
import { HEAD } from "../../contracts/envelope.ts";
import type { InventoryRefreshAnswer } from "../../contracts/inventory.ts";
import {
  INVENTORY,
  type InventoryReading,
  READ_INVENTORY,
  READING_TIMEOUT_MS,
} from "../../contracts/inventory-reading.ts";
import { FACT, type Facts } from "../../contracts/readings.ts";
import { Announcer } from "../../fleet/inventory/announcer.ts";
import { InventoryBook } from "../../fleet/inventory/book.ts";
import { READING } from "../../fleet/inventory/record.ts";
import { InventoryReports } from "../../fleet/inventory/reports.ts";
import { inventoryMigrations } from "../../fleet/inventory/tables.ts";
import type { Analyzer } from "../../plugins/plugin.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

export const inventoryFeature: HeadFeature = {
  migrations: inventoryMigrations,
  async start(core) {
    const { store, clock, log, closers } = core;
    const announcer = new Announcer(core);
    const book = await InventoryBook.load({
      store,
      clock,
      ignored: () => core.config().inventory?.ignore ?? [],
      changed: () => announcer.wake(),
    });
    const complain = (error: unknown): void => log.error(`the inventory is not stored: ${messageOf(error)}`);
    closers.add(() => book.flush().catch(complain));
    closers.add(() => announcer.close());
    announcer.wake();

    core.board.inventoryOf = (node) => book.get(node)?.parts[READING]?.values ?? {};

    const intake = new Intake(core, book);
    core.hostPlugins(() => [intake]);
    core.keep(INVENTORY, ({ sender, payload, time, replayed }) =>
      intake.takeReading(sender, payload, { time, replayed }),
    );
    core.desk.onChange(() => intake.reconsider());
    core.events.listen(({ type, node }) => {
      if (type === "operator.forget" && node) book.forget(node).catch(complain);
    });

    const reports = new InventoryReports({
      book,
      store,
      nodeNames: core.nodeNames,
      perNode: () => core.config().inventory?.per_node ?? [],
      layout: () => ({
        groups: core.config().groups ?? {},
        partitionsOf: (node) => core.batchView.nodes?.get(node)?.partitions ?? [],
      }),
    });
    core.serve((api) => inventoryRoutes(api, reports, (node) => intake.refresh(node)));
  },
};

class Intake implements Analyzer {
  readonly kind = "analyzer";
  readonly name = "inventory-intake";
  readonly consumes = [FACT.name];
  readonly produces = [];
  /** The roster makes a new object only when a node's facts change, while agents repeat them each minute. */
  private taken = new WeakSet<Facts>();

  constructor(
    private readonly core: HeadCore,
    private readonly book: InventoryBook,
  ) {}

  consume({ sender }: { readonly sender: string }): void {
    const facts = sender === HEAD ? undefined : this.core.roster.record(sender)?.facts;
    if (facts !== undefined && !this.taken.has(facts)) this.takeFacts(sender, facts);
  }

  conclude(): Promise<void> {
    return this.book.flush();
  }

  /** A plugin may have been removed, or a key ignored. That shows when each node next repeats its facts. */
  reconsider(): void {
    this.taken = new WeakSet();
  }

  takeReading(node: string, reading: InventoryReading, sent: { time: number; replayed: boolean }): Promise<void> {
    this.book.takeReading(node, reading, sent);
    const facts = this.core.roster.record(node)?.facts;
    if (facts !== undefined) this.takeFacts(node, facts);
    return this.book.flush();
  }

  async refresh(node: string): Promise<InventoryRefreshAnswer> {
    try {
      const reading = await this.core.ask(node, READ_INVENTORY, null, READING_TIMEOUT_MS + 5000);
      // The agent also publishes it, which tells the time by the node's clock, but may arrive after this answer.
      await this.takeReading(node, reading, { time: this.book.get(node)?.latest?.time ?? 0, replayed: false });
      const { "*": failure, ...unread } = reading.unread;
      if (failure !== undefined) return { node, ok: false, message: failure };
      const keys = Object.keys(unread);
      return { node, ok: true, message: keys.length === 0 ? "read" : `read, except for ${keys.join(", ")}` };
    } catch (error) {
      return { node, ok: false, message: messageOf(error) };
    }
  }

  private takeFacts(node: string, facts: Facts): void {
    this.taken.add(facts);
    const produced = this.core.desk.releases.assignedTo(node).flatMap(({ description }) => description.produces);
    this.book.takeFacts(node, facts, produced);
  }
}
