// Makes each entry of a BMC's log an event once. What was seen is stored in one transaction with its events.

import { createHash } from "node:crypto";
import { oneLine, plural } from "../../../base/text.ts";
import type { NewEvent } from "../../../contracts/events.ts";
import type { EventWriter } from "../../../store/event-writer.ts";
import type { Migrations, Store } from "../../../store/store.ts";
import type { LogEntry } from "../../ipmi/event-list.ts";
import type { BmcLog, BmcTarget } from "./bmc-client.ts";

/** `seen` holds digests of entries' keys, with blanks between them. */
type Tables = { bmc_logs: { node: string; protocol: string; seen: string } };

// Entries that have left the log stay known, for a BMC that shows an empty log while it restarts.
const MOST_DEPARTED = 5000;
const MOST_EVENTS_A_POLL = 200;

export const bmcMigrations: Migrations = {
  "sensors-001-bmc-logs": {
    up: (store) =>
      store.schema
        .createTable("bmc_logs")
        .addColumn("node", "text", (column) => column.notNull())
        .addColumn("protocol", "text", (column) => column.notNull())
        .addColumn("seen", "text", (column) => column.notNull())
        .addPrimaryKeyConstraint("bmc_logs_key", ["node", "protocol"])
        .execute(),
  },
};

export class LogMemory {
  constructor(
    private readonly store: Store,
    private readonly events: EventWriter,
  ) {}

  async take(
    { node, protocol }: Pick<BmcTarget, "node" | "protocol">,
    { entries }: Pick<BmcLog, "entries">,
  ): Promise<void> {
    const row = await this.store
      .withTables<Tables>()
      .selectFrom("bmc_logs")
      .select("seen")
      .where("node", "=", node)
      .where("protocol", "=", protocol)
      .executeTakeFirst();
    const known = new Set(row?.seen.match(/\S+/g));
    const present = new Map(entries.map((entry) => [digest(entry.key), entry]));
    const fresh = [...present].filter(([key]) => !known.has(key)).map(([, entry]) => entry);
    if (row !== undefined && fresh.length === 0) return;
    const departed = [...known].filter((key) => !present.has(key)).slice(-MOST_DEPARTED);
    const seen = [...departed, ...present.keys()].join(" ");
    const events = row === undefined ? historyEvents(node, fresh) : newEvents(node, fresh);
    await this.events.commit(events, async (transaction) => {
      await transaction
        .withTables<Tables>()
        .insertInto("bmc_logs")
        .values({ node, protocol, seen })
        .onConflict((conflict) => conflict.columns(["node", "protocol"]).doUpdateSet({ seen }))
        .execute();
    });
  }
}

function digest(key: string): string {
  return createHash("sha256").update(key).digest("base64url").slice(0, 10);
}

/** What a log holds when it is first read may be years old. */
function historyEvents(node: string, entries: readonly LogEntry[]): NewEvent[] {
  const last = entries.at(-1);
  if (last === undefined) return [];
  const held = plural(entries.length, "earlier entry", "earlier entries");
  const message = oneLine(`the BMC's log holds ${held}, ending with: ${last.message}`);
  return [{ type: "bmc.history", node, severity: "info", message }];
}

function newEvents(node: string, entries: readonly LogEntry[]): NewEvent[] {
  const events = entries
    .slice(0, MOST_EVENTS_A_POLL)
    .map(({ severity, message }): NewEvent => ({ type: "bmc.log", node, severity, message: oneLine(message) }));
  const rest = entries.slice(MOST_EVENTS_A_POLL);
  if (rest.length === 0) return events;
  const grave = rest.filter(({ severity }) => severity === "critical").length;
  const message = `the BMC's log has ${plural(rest.length, "more new entry", "more new entries")}, ${grave} critical`;
  return [...events, { type: "bmc.log", node, severity: grave > 0 ? "critical" : "warning", message }];
}
