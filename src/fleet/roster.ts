// The nodes that have reported: their checks and facts, and whether their agents are being heard now.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { formatDuration } from "../base/units.ts";
import type { Envelope } from "../contracts/envelope.ts";
import type { NewEvent } from "../contracts/events.ts";
import type { HealthReport } from "../contracts/health.ts";
import { FACT, type Facts } from "../contracts/readings.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { Store } from "../store/store.ts";
import { deleteNodeRecord, type NodeRecord, saveNodeRecord } from "./node-records.ts";
import { mergeChecks, type RememberedCheck } from "./remembered-checks.ts";

export interface RosterOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
  readonly log: Log;
  readonly intervalMs: () => number;
  /** A node's checks have changed, or its agent has come or gone. */
  readonly changed: () => void;
}

/** The latest live report of an agent. */
export interface Contact {
  readonly incarnation: string;
  /** On the head's monotonic clock, and on the agent's. */
  readonly heardAt: number;
  readonly agentClockMs: number;
  /** Fixed when it is heard, since an agent keeps its pace until a new interval has reached it. */
  readonly silentAt: number;
  readonly settingsVersion: string;
  /** It has settings, if perhaps not the latest. */
  readonly configured: boolean;
}

const SILENT_AFTER_ROUNDS = 3;
const SILENCE_SLACK_MS = 2000;
// Agents may take this long to find a bus that has come back.
const RECONNECT_GRACE_MS = 15_000;
const MAX_FACTS = 500;

export class Roster {
  private readonly records: Map<string, NodeRecord>;
  private readonly contacts = new Map<string, Contact>();
  private readonly latestFacts = new Map<string, { readonly incarnation: string; readonly sequence: number }>();
  private readonly unsaved = new Set<NodeRecord>();
  private unsavedEvents: NewEvent[] = [];
  private saving: Promise<void> = Promise.resolve();
  private listeningSince: number;

  constructor(
    records: readonly NodeRecord[],
    private readonly options: RosterOptions,
  ) {
    this.records = new Map(records.map((record) => [record.name, record]));
    this.listeningSince = options.clock.monotonic();
  }

  names(): Iterable<string> {
    return this.records.keys();
  }

  record(node: string): Readonly<NodeRecord> | undefined {
    return this.records.get(node);
  }

  /** Undefined while the agent is silent. */
  contact(node: string): Contact | undefined {
    const contact = this.contacts.get(node);
    return contact && this.options.clock.monotonic() <= contact.silentAt ? contact : undefined;
  }

  /** The node's checks as they are now; undefined where that is not known. */
  currentChecks(node: string): readonly RememberedCheck[] | undefined {
    return this.contact(node)?.configured ? this.records.get(node)?.checks : undefined;
  }

  /** Takes a live report. `settingsVersion` is what the agent should have. */
  takeReport({ sender, incarnation, payload }: Envelope<HealthReport>, settingsVersion: string): void {
    const { clock } = this.options;
    const last = this.contacts.get(sender);
    // A connection that the agent has given up can still deliver what it held.
    if (last?.incarnation === incarnation && payload.clockMs < last.agentClockMs) return;
    const record = this.recordOf(sender);
    const before = this.contact(sender);
    const heardAt = clock.monotonic();
    this.contacts.set(sender, {
      incarnation,
      heardAt,
      agentClockMs: payload.clockMs,
      silentAt: heardAt + this.silentAfterMs(),
      settingsVersion: payload.settingsVersion,
      configured: payload.settingsVersion !== "",
    });

    const { checks, cleared } = mergeChecks(record.checks, payload.checks, payload.settingsVersion === settingsVersion);
    const changed = before?.settingsVersion !== payload.settingsVersion || !areAlike(checks, record.checks);
    for (const { id, message } of cleared) {
      this.announce(record, { type: "check.cleared", severity: "info", check: id, message: `${id}: ${message}` });
    }
    if (record.silent) {
      const message = `the agent is heard again after ${formatDuration(clock.now() - record.lastSeen)}`;
      this.announce(record, { type: "agent.returned", severity: "info", message });
    }
    Object.assign(record, { checks, lastSeen: clock.now(), silent: false });
    if (changed) this.markChanged(record);
  }

  /** Facts are sent seldom, so one from the spool counts too, if it is the running agent's latest. */
  takeFacts({ sender, type, payload, incarnation, sequence, replayed }: Envelope<Facts>): void {
    const latest = this.latestFacts.get(`${sender} ${type}`);
    const outdated = latest?.incarnation === incarnation && latest.sequence > sequence;
    if (outdated || (replayed && this.contact(sender)?.incarnation !== incarnation)) return;
    const record = this.recordOf(sender);
    const prefix = `${type.slice(FACT.name.length + 1)}.`;
    const others = Object.entries(record.facts).filter(([key]) => !key.startsWith(prefix));
    const entries = [...others, ...Object.entries(payload).map(([key, value]) => [prefix + key, value] as const)];
    const same =
      entries.length === Object.keys(record.facts).length &&
      entries.every(([key, value]) => record.facts[key] === value);
    if (entries.length > MAX_FACTS) return;
    if (Object.keys(payload).length > 0) this.latestFacts.set(`${sender} ${type}`, { incarnation, sequence });
    if (same) return;
    const facts = Object.fromEntries(entries);
    const lastBoot = record.facts["system.boot_id"];
    if (lastBoot !== undefined && lastBoot !== facts["system.boot_id"]) {
      this.announce(record, { type: "agent.booted", severity: "info", message: "the node has booted anew" });
    }
    record.facts = facts;
    this.markChanged(record);
  }

  /** Announces agents that have fallen silent. `expected` says that a node is meant to be off. */
  noticeSilence(busConnected: boolean, expected: (node: string) => boolean): void {
    const now = this.options.clock.monotonic();
    // A head that hears nobody cannot tell which nodes are at fault.
    if (!busConnected) this.listeningSince = now;
    for (const record of this.records.values()) {
      if (record.silent || this.contact(record.name)) continue;
      const heardSinceThen = (this.contacts.get(record.name)?.heardAt ?? -1) > this.listeningSince;
      if (!heardSinceThen && now - this.listeningSince < this.silentAfterMs() + RECONNECT_GRACE_MS) continue;
      record.silent = true;
      const notice: NewEvent = expected(record.name)
        ? { type: "agent.asleep", severity: "info", message: "the agent is silent, as the node is meant to be off" }
        : { type: "agent.silent", severity: "warning", message: "the agent is silent; the node's health is unknown" };
      this.announce(record, notice);
      this.markChanged(record);
    }
  }

  async forget(node: string): Promise<void> {
    const record = this.records.get(node);
    if (record) this.unsaved.delete(record);
    this.records.delete(node);
    this.contacts.delete(node);
    await this.saving;
    await deleteNodeRecord(this.options.store, node);
  }

  async close(): Promise<void> {
    for (const node of this.contacts.keys()) this.unsaved.add(this.recordOf(node));
    this.saving = this.saving.then(() => this.save());
    await this.saving;
  }

  private silentAfterMs(): number {
    return SILENT_AFTER_ROUNDS * this.options.intervalMs() + SILENCE_SLACK_MS;
  }

  private recordOf(name: string): NodeRecord {
    const record = this.records.get(name) ?? {
      name,
      checks: [],
      facts: {},
      lastSeen: this.options.clock.now(),
      silent: false,
    };
    this.records.set(name, record);
    return record;
  }

  private announce(record: NodeRecord, event: NewEvent): void {
    this.unsavedEvents.push({ ...event, node: record.name });
  }

  private markChanged(record: NodeRecord): void {
    if (this.unsaved.size === 0) this.saving = this.saving.then(() => this.save());
    this.unsaved.add(record);
    this.options.changed();
  }

  // Watching goes on when the disk is full: agents repeat their state each round.
  private async save(): Promise<void> {
    const records = [...this.unsaved];
    const events = this.unsavedEvents;
    this.unsaved.clear();
    this.unsavedEvents = [];
    try {
      await this.options.events.commit(events, async (transaction) => {
        for (const record of records) await saveNodeRecord(transaction, record);
      });
    } catch (error) {
      this.options.log.error(`the state of ${records.length} nodes could not be stored: ${messageOf(error)}`);
    }
  }
}

/** In all that decisions depend on. Messages are left out: they hold values that differ each round. */
function areAlike(checks: readonly RememberedCheck[], others: readonly RememberedCheck[]): boolean {
  if (checks.length !== others.length) return false;
  return checks.every(({ id, status, latest, settled }, index) => {
    const other = others[index];
    return other?.id === id && other.status === status && other.latest === latest && other.settled === settled;
  });
}
