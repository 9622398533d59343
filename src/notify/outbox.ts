// Stored messages on their way. Each receiver gets its own in order, at least once, and holds up no other.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { plural } from "../base/text.ts";
import type { NewEvent } from "../contracts/events.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { Store } from "../store/store.ts";
import { receiverCheck } from "./audience.ts";
import { RefusedError } from "./send.ts";
import { loadDocuments, saveDocument, type Tables } from "./tables.ts";
import type { Notice } from "./topic.ts";

export interface OutboxOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
  readonly log: Log;
  /** May give a caveat. */
  send(notice: Notice): Promise<string | undefined>;
}

/** Stored from a receiver's first failure to its next success. */
interface Outage {
  readonly dropped: number;
  /** An event has said so. The outbox can overflow before any attempt has failed. */
  readonly announced: boolean;
}

interface Retry {
  readonly failures: number;
  readonly refusals: number;
  readonly notBefore: number;
}

const MAX_MESSAGES = 500;
const MAX_CHARACTERS = 32 << 20;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 300_000;
const MAX_REFUSALS = 5;

export class Outbox {
  private readonly sending = new Set<string>();
  private readonly retries = new Map<string, Retry>();
  private closed = false;

  constructor(private readonly options: OutboxOptions) {}

  /** Call it in the transaction that marks the notices as told. Beyond the limits, the oldest go. */
  async add(transaction: Store, notices: readonly Notice[]): Promise<void> {
    const tables = transaction.withTables<Tables>();
    for (const each of notices) {
      const notice = JSON.stringify(each);
      await tables
        .insertInto("notify_outbox")
        .values({ receiver: each.receiver, size: notice.length, notice })
        .execute();
    }
    for (const receiver of new Set(notices.map((notice) => notice.receiver))) {
      const waiting = tables.selectFrom("notify_outbox").select(["id", "size"]).where("receiver", "=", receiver);
      const newestFirst = await waiting.orderBy("id", "desc").execute();
      let characters = 0;
      const excess = newestFirst.filter(({ size }, index) => {
        characters += size;
        return index >= MAX_MESSAGES || (index > 0 && characters > MAX_CHARACTERS);
      });
      if (!excess[0]) continue;
      await tables
        .deleteFrom("notify_outbox")
        .where("receiver", "=", receiver)
        .where("id", "<=", excess[0].id)
        .execute();
      this.options.log.warn(`the outbox of ${receiver} is full: ${plural(excess.length, "message")} dropped`);
      await noteOutage(transaction, receiver, { dropped: excess.length, announced: false });
    }
  }

  /** The receivers for which messages wait. */
  async behind(): Promise<Set<string>> {
    const tables = this.options.store.withTables<Tables>();
    const rows = await tables.selectFrom("notify_outbox").select("receiver").distinct().execute();
    return new Set(rows.map(({ receiver }) => receiver));
  }

  /** Begins sending to a receiver, unless that is under way or must wait. */
  flush(receiver: string): void {
    const { clock, log } = this.options;
    if (this.sending.has(receiver) || clock.monotonic() < (this.retries.get(receiver)?.notBefore ?? 0)) return;
    this.sending.add(receiver);
    this.sendAll(receiver)
      .catch((error: unknown) => log.error(`the outbox of ${receiver} cannot be used: ${messageOf(error)}`))
      .finally(() => this.sending.delete(receiver));
  }

  /** After a reload, which may have mended a receiver or removed one. */
  async reconfigure(receivers: readonly string[]): Promise<void> {
    const { store } = this.options;
    this.retries.clear();
    const known = new Set([...(await this.behind()), ...(await loadDocuments(store, "outage")).keys()]);
    for (const gone of [...known].filter((name) => !receivers.includes(name))) {
      await store.withTables<Tables>().deleteFrom("notify_outbox").where("receiver", "=", gone).execute();
      await saveDocument(store, "outage", gone, undefined);
    }
  }

  /** A message that is under way stays stored, and is sent again after the next start. */
  close(): void {
    this.closed = true;
  }

  private async sendAll(receiver: string): Promise<void> {
    const { store, send } = this.options;
    const waiting = store.withTables<Tables>().selectFrom("notify_outbox").selectAll().where("receiver", "=", receiver);
    while (!this.closed) {
      const row = await waiting.orderBy("id").limit(1).executeTakeFirst();
      if (!row) return;
      const outcome = await send(JSON.parse(row.notice)).then(
        (caveat) => ({ caveat }),
        (error: unknown) => ({ error }),
      );
      if (this.closed) return;
      if ("error" in outcome) return await this.failed(receiver, row.id, outcome.error);
      if (outcome.caveat) this.options.log.warn(`receiver ${receiver}: ${outcome.caveat}`);
      await this.delivered(receiver, row.id);
    }
  }

  private async delivered(receiver: string, id: number): Promise<void> {
    const outage = await outageOf(this.options.store, receiver);
    const loss = outage?.dropped ? `; ${plural(outage.dropped, "message")} had to be dropped` : "";
    const message = `receiver ${receiver} takes messages again${loss}`;
    const event: NewEvent = { type: "notify.recovered", severity: "info", check: receiverCheck(receiver), message };
    await this.options.events.commit(outage ? [event] : [], async (transaction) => {
      await remove(transaction, id);
      await saveDocument(transaction, "outage", receiver, undefined);
    });
    this.retries.delete(receiver);
  }

  private async failed(receiver: string, id: number, error: unknown): Promise<void> {
    const { store, events, clock, log } = this.options;
    const before = this.retries.get(receiver) ?? { failures: 0, refusals: 0 };
    const refusals = error instanceof RefusedError ? before.refusals + 1 : 0;
    const notBefore = clock.monotonic() + Math.min(FIRST_RETRY_MS * 2 ** before.failures, LONGEST_RETRY_MS);
    this.retries.set(receiver, { failures: before.failures + 1, refusals, notBefore });
    if (!(await outageOf(store, receiver))?.announced) {
      const message = `receiver ${receiver} cannot be told, and its messages wait: ${messageOf(error)}`;
      log.warn(message);
      await events.commit(
        [{ type: "notify.failed", severity: "warning", check: receiverCheck(receiver), message }],
        (transaction) => noteOutage(transaction, receiver, { dropped: 0, announced: true }),
      );
    }
    if (refusals < MAX_REFUSALS) return;
    // One message that the receiver will never take must not hold back the rest.
    log.warn(`a message for ${receiver} is dropped: ${messageOf(error)}`);
    await store.transaction().execute(async (transaction) => {
      await remove(transaction, id);
      await noteOutage(transaction, receiver, { dropped: 1, announced: false });
    });
    this.retries.delete(receiver);
  }
}

async function outageOf(store: Store, receiver: string): Promise<Outage | undefined> {
  return (await loadDocuments<Outage>(store, "outage")).get(receiver);
}

/** Adds to what is known of the outage. */
async function noteOutage(store: Store, receiver: string, more: Outage): Promise<void> {
  const { dropped = 0, announced = false } = (await outageOf(store, receiver)) ?? {};
  const outage: Outage = { dropped: dropped + more.dropped, announced: announced || more.announced };
  await saveDocument(store, "outage", receiver, outage);
}

async function remove(store: Store, id: number): Promise<void> {
  await store.withTables<Tables>().deleteFrom("notify_outbox").where("id", "=", id).execute();
}
