// Debounces and remembers what the head finds out by itself. For a node these count like its own checks.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { oneLine } from "../base/text.ts";
import { HEAD } from "../contracts/envelope.ts";
import type { NewEvent } from "../contracts/events.ts";
import type { Findings } from "../contracts/findings.ts";
import type { CheckState } from "../contracts/health.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { Migrations, Store } from "../store/store.ts";
import { changeEvent } from "./change-event.ts";
import { type DebounceState, debounce, USUAL_RULE } from "./debounce.ts";

interface Entry {
  readonly state: DebounceState;
  readonly validMs: number;
  readonly expiresAt: number;
}

/** Only checks that are not ok are stored. `subject` is a node, or HEAD. */
type Tables = { findings: { subject: string; id: string; state: string; valid_ms: number } };

export interface OutsideOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
  readonly log: Log;
  readonly changed: () => void;
}

export const findingMigrations: Migrations = {
  "checks-001-findings": {
    up: (store) =>
      store.schema
        .createTable("findings")
        .addColumn("subject", "text", (column) => column.notNull())
        .addColumn("id", "text", (column) => column.notNull())
        .addColumn("state", "text", (column) => column.notNull())
        .addColumn("valid_ms", "bigint", (column) => column.notNull())
        .addPrimaryKeyConstraint("findings_key", ["subject", "id"])
        .execute(),
  },
};

const MAX_CHECKS_A_SUBJECT = 5000;

export class OutsideChecks {
  private readonly subjects = new Map<string, Map<string, Entry>>();

  private constructor(private readonly options: OutsideOptions) {}

  /** A stored fault stands, but is no evidence of the present until its source repeats it. */
  static async load(options: OutsideOptions): Promise<OutsideChecks> {
    const checks = new OutsideChecks(options);
    for (const row of await options.store.withTables<Tables>().selectFrom("findings").selectAll().execute()) {
      const stored: DebounceState = JSON.parse(row.state);
      const state: DebounceState = {
        ...stored,
        check: { ...stored.check, latest: "unknown" },
        same: { count: 0, from: 0 },
        passing: 0,
      };
      checks
        .entriesOf(row.subject)
        .set(row.id, { state, validMs: row.valid_ms, expiresAt: options.clock.monotonic() + row.valid_ms });
    }
    return checks;
  }

  of(subject: string): CheckState[] {
    return [...(this.subjects.get(subject)?.values() ?? [])].map(({ state }) => state.check);
  }

  subjectsWith(id: string): string[] {
    return [...this.subjects].flatMap(([subject, entries]) => (entries.has(id) ? subject : []));
  }

  take({ node = HEAD, results, validMs, failAfter, clearAfter, forMs = 0 }: Findings): void {
    const { clock } = this.options;
    const now = { monotonic: clock.monotonic(), wall: clock.now() };
    const rule = {
      forMs,
      failAfter: failAfter ?? USUAL_RULE.failAfter,
      clearAfter: clearAfter ?? USUAL_RULE.clearAfter,
    };
    const entries = this.entriesOf(node);
    for (const result of results) {
      const before = entries.get(result.id)?.state;
      if (!before && entries.size >= MAX_CHECKS_A_SUBJECT) continue;
      const state = debounce(before, { ...result, message: oneLine(result.message) }, rule, now);
      const entry = { state, validMs, expiresAt: now.monotonic + validMs };
      entries.set(result.id, entry);
      if (state.check.status !== (before?.check.status ?? "ok")) this.save(node, state.check, entry);
      if (state.check.latest !== before?.check.latest || state.check.status !== before.check.status)
        this.options.changed();
    }
  }

  /** Lets findings stand for longer without being repeated. */
  prolong(selects: (subject: string, id: string) => boolean, forMs: number): void {
    const expiresAt = this.options.clock.monotonic() + forMs;
    for (const [subject, entries] of this.subjects) {
      for (const [id, entry] of entries) {
        if (entry.expiresAt < expiresAt && selects(subject, id)) entries.set(id, { ...entry, expiresAt });
      }
    }
  }

  /** Withdraws what its source has stopped reporting. */
  expire(): void {
    const now = this.options.clock.monotonic();
    for (const [subject, entries] of this.subjects) {
      for (const [id, { expiresAt }] of entries) {
        if (expiresAt < now) this.withdraw(subject, id, "it is no longer reported");
      }
    }
  }

  /** Gives the ids of the checks that were not ok. One that still holds comes back with its next runs. */
  clear(subject: string, why: string): string[] {
    const wrong = this.of(subject).filter(({ status }) => status !== "ok");
    for (const { id } of wrong) this.withdraw(subject, id, why);
    return wrong.map(({ id }) => id);
  }

  withdraw(subject: string, id: string, message: string): void {
    const check = this.subjects.get(subject)?.get(id)?.state.check;
    this.subjects.get(subject)?.delete(id);
    if (!check || check.status === "ok") return;
    this.save(subject, { ...check, status: "ok", message }, undefined);
    this.options.changed();
  }

  private entriesOf(subject: string): Map<string, Entry> {
    const entries = this.subjects.get(subject) ?? new Map<string, Entry>();
    this.subjects.set(subject, entries);
    return entries;
  }

  private save(subject: string, check: CheckState, entry: Entry | undefined): void {
    const { events, log } = this.options;
    const event: NewEvent = { ...changeEvent(check), node: subject === HEAD ? undefined : subject };
    const change = async (transaction: Store): Promise<void> => {
      const tables = transaction.withTables<Tables>();
      await tables.deleteFrom("findings").where("subject", "=", subject).where("id", "=", check.id).execute();
      if (!entry || check.status === "ok") return;
      const row = { subject, id: check.id, state: JSON.stringify(entry.state), valid_ms: Math.ceil(entry.validMs) };
      await tables.insertInto("findings").values(row).execute();
    };
    events
      .commit([event], change)
      .catch((error: unknown) => log.error(`${check.id} could not be stored: ${messageOf(error)}`));
  }
}
