// The silences in force. Each is stored together with the event that says who asked for it.

import { randomBytes } from "node:crypto";
import type { Clock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { compressHostlist, expandHostlist } from "../base/hostlist.ts";
import { oneLine } from "../base/text.ts";
import type { SilenceRecord, SilenceRequest } from "../contracts/notify.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { Store } from "../store/store.ts";
import type { Silence } from "./audience.ts";
import { parseEventType } from "./settings.ts";
import { loadDocuments, saveDocument } from "./tables.ts";

interface SilenceOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
}

const MAX_SILENCES = 500;
const MAX_NODES = 20_000;

export class Silences {
  private readonly entries = new Map<string, { readonly record: SilenceRecord; readonly silence: Silence }>();

  private constructor(private readonly options: SilenceOptions) {}

  static async load(options: SilenceOptions): Promise<Silences> {
    const silences = new Silences(options);
    for (const record of (await loadDocuments<SilenceRecord>(options.store, "silence")).values()) silences.hold(record);
    return silences;
  }

  /** Those that end soonest come first. */
  list(): SilenceRecord[] {
    const records = [...this.entries.values()].map(({ record }) => record);
    return records.filter((record) => !this.isOver(record)).sort((a, b) => a.until.localeCompare(b.until));
  }

  /** Also forgets those that have ended. */
  async inForce(): Promise<Silence[]> {
    for (const { record } of [...this.entries.values()].filter((entry) => this.isOver(entry.record))) {
      await saveDocument(this.options.store, "silence", record.id, undefined);
      this.entries.delete(record.id);
    }
    return [...this.entries.values()].map(({ silence }) => silence);
  }

  async add(request: SilenceRequest, actor: string): Promise<SilenceRecord> {
    const { nodes, check, durationMs, all = false } = request;
    const isNarrowed = (nodes ?? check ?? request.type) !== undefined;
    if (isNarrowed === all) throw new InputError("a silence names nodes, a check or a type, or else is for all");
    if (this.list().length >= MAX_SILENCES) throw new InputError(`there are ${MAX_SILENCES} silences already`);
    const type = request.type === undefined ? null : parseEventType(request.type);
    if (type === undefined)
      throw new InputError(`"${oneLine(request.type ?? "")}" is not an event type such as log.oom`);
    const hostlist = nodes === undefined ? null : compressHostlist(expandHostlist(nodes, MAX_NODES));
    if (hostlist === "") throw new InputError("the hostlist names no node");
    const now = this.options.clock.now();
    const record: SilenceRecord = {
      id: randomBytes(4).toString("hex"),
      nodes: hostlist,
      check: check === undefined ? null : oneLine(check),
      type,
      comment: oneLine(request.comment),
      actor,
      since: new Date(now).toISOString(),
      until: new Date(now + durationMs).toISOString(),
    };
    const message = `${actor} added silence ${record.id} until ${record.until} (${record.comment}) for ${scopeOf(record)}`;
    await this.commit(actor, message, record.id, record);
    this.hold(record);
    return record;
  }

  /** Undefined if there is none with this id. */
  async remove(id: string, actor: string): Promise<SilenceRecord | undefined> {
    const record = this.list().find((each) => each.id === id);
    if (!record) return undefined;
    await this.commit(actor, `${actor} removed silence ${id} for ${scopeOf(record)}`, id, undefined);
    this.entries.delete(id);
    return record;
  }

  private commit(actor: string, message: string, id: string, record: SilenceRecord | undefined): Promise<void> {
    return this.options.events.commit([{ type: "operator.silence", severity: "info", actor, message }], (transaction) =>
      saveDocument(transaction, "silence", id, record),
    );
  }

  private isOver({ until }: SilenceRecord): boolean {
    return Date.parse(until) <= this.options.clock.now();
  }

  private hold(record: SilenceRecord): void {
    const nodes = record.nodes === null ? undefined : new Set(expandHostlist(record.nodes));
    const silence = { nodes, check: record.check ?? undefined, type: record.type ?? undefined };
    this.entries.set(record.id, { record, silence });
  }
}

function scopeOf({ nodes, check, type }: SilenceRecord): string {
  const parts = [check && `check ${check}`, type && `type ${type}`, nodes && `nodes ${nodes}`];
  return parts.filter(Boolean).join(", ") || "everything";
}
