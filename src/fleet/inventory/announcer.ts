// Tells of changes in few events: an upgrade of the whole site makes one every ten minutes, not one for each node.

import type { Clock, Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import type { Log } from "../../base/log.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Store } from "../../store/store.ts";
import type { Change } from "./record.ts";
import { markAnnounced, unannouncedChanges } from "./tables.ts";

const GATHER_MS = 10_000;
const BETWEEN_EVENTS_MS = 600_000;
const KEYS_NAMED = 5;

export class Announcer {
  private timer: Timer | undefined;
  private quietUntil = 0;
  private closed = false;

  constructor(private readonly options: { store: Store; events: EventWriter; clock: Clock; log: Log }) {}

  /** There may be changes in the store that no event has told of. */
  wake(): void {
    const { clock, log } = this.options;
    if (this.closed) return;
    this.timer ??= clock.after(Math.max(GATHER_MS, this.quietUntil - clock.monotonic()), () => {
      this.timer = undefined;
      this.announce().catch((error: unknown) => log.error(`inventory changes are not told: ${messageOf(error)}`));
    });
  }

  close(): void {
    this.closed = true;
    this.timer?.cancel();
  }

  private async announce(): Promise<void> {
    const { store, events, clock } = this.options;
    const changes = await unannouncedChanges(store);
    const last = changes.at(-1);
    if (last === undefined) return;
    this.quietUntil = clock.monotonic() + BETWEEN_EVENTS_MS;
    await events.commit([eventOf(changes)], (transaction) => markAnnounced(transaction, last.id));
  }
}

function eventOf(changes: readonly Change[]): NewEvent {
  const byKey = new Map<string, Change[]>();
  for (const change of changes) {
    if (!byKey.has(change.key)) byKey.set(change.key, []);
    byKey.get(change.key)?.push(change);
  }
  const nodes = new Set(changes.map(({ node }) => node));
  const [node] = nodes.size === 1 ? nodes : [];
  const widestFirst = [...byKey].sort(([, a], [, b]) => b.length - a.length);
  const phrases = widestFirst.slice(0, KEYS_NAMED).map(([key, ofKey]) => {
    const where = node === undefined ? ` on ${placeOf(ofKey)}` : "";
    return `${key} ${whatHappened(ofKey)}${where}`;
  });
  if (byKey.size > KEYS_NAMED) phrases.push(`and ${plural(byKey.size - KEYS_NAMED, "more key")}`);
  return { type: "inventory.changed", severity: "info", node, message: phrases.join("; ") };
}

function whatHappened(changes: readonly Change[]): string {
  const [from, ...otherFroms] = new Set(changes.map(({ from }) => from && oneLine(from, 60)));
  const [to, ...otherTos] = new Set(changes.map(({ to }) => to && oneLine(to, 60)));
  if (otherTos.length > 0) return "changed";
  if (to === null) return "is gone";
  return from === null || otherFroms.length > 0 ? `is now ${to}` : `changed from ${from} to ${to}`;
}

function placeOf(changes: readonly Change[]): string {
  const nodes = new Set(changes.map(({ node }) => node));
  const hostlist = compressHostlist(nodes);
  return hostlist.length <= 80 ? hostlist : plural(nodes.size, "node");
}
