// Reads stored events from a cursor, decides, and commits the cursor, the topics and the outbox as one, so that a
// crash loses no notice and makes none twice.

import { setImmediate } from "node:timers/promises";
import { InputError, messageOf } from "../base/errors.ts";
import { nearest, oneLine } from "../base/text.ts";
import type { EventQuery, EventRecord } from "../contracts/api.ts";
import type { ReceiverTest } from "../contracts/notify.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { Excuses } from "./audience.ts";
import { areAlike, decide, restsUntil, type Situation } from "./decide.ts";
import type { Happening } from "./fault-kinds.ts";
import { Outbox, type OutboxOptions } from "./outbox.ts";
import { differences } from "./reconcile.ts";
import type { Receiver } from "./settings.ts";
import type { Silences } from "./silences.ts";
import { loadDocuments, saveDocument } from "./tables.ts";
import { takeEvents } from "./take-events.ts";
import type { Notice, NoticedAlert, Topic, Topics } from "./topic.ts";

export interface NotifierOptions extends OutboxOptions {
  readonly events: EventWriter & { find(query: EventQuery): Promise<EventRecord[]> };
  readonly silences: Silences;
  settings(): Situation["settings"] | undefined;
  /** The faults that the head holds now, as the events that began them. */
  heldFaults(): Promise<Happening[]>;
  excuses?(): Excuses | undefined;
}

interface Cursor {
  /** The last event that was read. */
  readonly id: number;
  /** When the head was last known to be running. */
  readonly at: number;
}

const PAGE = 5000;
const LONG_PAST_MS = 3_600_000;
const RECONCILE_EVERY_MS = 30_000;
const ALIVE_EVERY_MS = 60_000;
const CURSOR = "events";
// Faults are followed even so, so that a receiver that is added later hears of those that stand.
const NO_RECEIVERS: Situation["settings"] = { group_wait: 0, group_interval: 0, repeat: 0, receivers: [] };

export class Notifier {
  private readonly outbox: Outbox;
  /** Steady time: it can be stored, yet does not jump while the head runs. */
  private readonly now: () => number;
  private stepping: Promise<void> | undefined;
  private closed = false;
  /** Stored by this head, and beyond the cursor. Imported events are not among them. */
  private readonly live = new Set<number>();
  private caughtUp = false;
  private situation: Situation | undefined;
  /** Spares deciding each second on a fault of thousands of nodes. */
  private resting = new WeakMap<Topic, number>();
  private reconciledAt: number;
  private suspected: ReadonlyMap<string, Happening> = new Map();

  private constructor(
    private readonly options: NotifierOptions,
    private topics: Topics,
    private cursor: Cursor,
  ) {
    const { clock } = options;
    const offset = Math.round(clock.now() - clock.monotonic());
    this.now = () => Math.round(offset + clock.monotonic());
    this.reconciledAt = this.now();
    this.outbox = new Outbox(options);
  }

  /** A first start begins after the events that are stored already. */
  static async load(options: NotifierOptions): Promise<Notifier> {
    const { store, events, clock } = options;
    let cursor = (await loadDocuments<Cursor>(store, "cursor")).get(CURSOR);
    if (!cursor) {
      let id = 0;
      let page = await events.find({ limit: 1 });
      for (; page.length > 0; page = await events.find({ after: id, limit: PAGE })) id = page.at(-1)?.id ?? id;
      cursor = { id, at: clock.now() };
      await saveDocument(store, "cursor", CURSOR, cursor);
    }
    return new Notifier(options, await loadDocuments<Topic>(store, "topic"), cursor);
  }

  /** Call it for each event that the head stores. */
  heard({ id }: EventRecord): void {
    this.live.add(id);
  }

  /** Does what is due, unless that is under way. It does not wait for receivers, and never rejects. */
  step(): Promise<void> {
    if (this.closed) return Promise.resolve();
    this.stepping ??= this.work()
      .catch((error: unknown) => this.options.log.error(`notifications are held up: ${messageOf(error)}`))
      .finally(() => {
        this.stepping = undefined;
      });
    return this.stepping;
  }

  /** Sends a message at once, past filters, silences and the outbox. */
  test(name: string | undefined, actor: string): Promise<ReceiverTest[]> {
    const time = this.options.clock.now();
    const message = `${actor} asked for this test of notifications; nothing is wrong`;
    const about = { key: "", node: null, check: null, type: "notify.test" };
    const alert: NoticedAlert = { ...about, severity: "info", message, since: time, count: 1, state: "new" };
    return Promise.all(
      chosen(this.options.settings()?.receivers ?? [], name).map(async ({ name: receiver }) => {
        const fault = await this.options.send({ receiver, title: alert.type, time, alerts: [alert] }).catch(messageOf);
        return { receiver, ok: fault === undefined, message: oneLine(fault ?? "sent") };
      }),
    );
  }

  async close(): Promise<void> {
    this.closed = true;
    this.outbox.close();
    await this.stepping;
  }

  private async work(): Promise<void> {
    const settings = this.options.settings() ?? NO_RECEIVERS;
    if (settings !== this.situation?.settings)
      await this.outbox.reconfigure(settings.receivers.map(({ name }) => name));

    const { events, cursor, isLast } = await this.readEvents();
    const taken = await this.reconcile(takeEvents(this.topics, events));
    const behind = await this.outbox.behind();
    const silences = await this.options.silences.inForce();
    const situation = { now: this.now(), settings, silences, behind, excuses: this.options.excuses?.() };
    const { topics, notices } = this.decideAll(taken, situation);
    await this.commit(topics, cursor, notices);
    this.caughtUp ||= isLast;
    for (const id of this.live) if (id <= cursor.id) this.live.delete(id);
    for (const receiver of [...behind, ...notices.map((notice) => notice.receiver)]) this.outbox.flush(receiver);
  }

  private decideAll(taken: Topics, situation: Situation): { topics: Topics; notices: Notice[] } {
    if (!this.situation || !areAlike(situation, this.situation)) this.resting = new WeakMap();
    this.situation = situation;
    const topics = new Map(taken);
    const notices: Notice[] = [];
    for (const [id, before] of taken) {
      if (situation.now < (this.resting.get(before) ?? 0)) continue;
      const { topic, notices: due } = decide(before, situation);
      if (topic === before) this.resting.set(before, restsUntil(before, situation));
      else if (topic) topics.set(id, topic);
      else topics.delete(id);
      notices.push(...due);
    }
    return { topics, notices };
  }

  private async readEvents(): Promise<{ events: EventRecord[]; cursor: Cursor; isLast: boolean }> {
    const page = await this.options.events.find({ after: this.cursor.id, limit: PAGE });
    // An event can be read a moment before it is heard.
    if (page.some(({ id }) => !this.live.has(id))) await setImmediate();
    const now = this.options.clock.now();
    const events = page.filter((event) => {
      const time = Date.parse(event.time);
      if (this.live.has(event.id)) return now - time < LONG_PAST_MS;
      // What a crash left unread dates from when the head last ran, however long ago that is.
      return !this.caughtUp && time > this.cursor.at - LONG_PAST_MS && time < this.cursor.at + 2 * ALIVE_EVERY_MS;
    });
    const isLast = page.length < PAGE;
    const at = isLast || this.caughtUp ? now : this.cursor.at;
    const isSame = page.length === 0 && Math.abs(at - this.cursor.at) < ALIVE_EVERY_MS;
    return { events, isLast, cursor: isSame ? this.cursor : { id: page.at(-1)?.id ?? this.cursor.id, at } };
  }

  /** A difference counts once it is seen twice, since an event may be on its way. */
  private async reconcile(topics: Topics): Promise<Topics> {
    if (this.now() - this.reconciledAt < RECONCILE_EVERY_MS) return topics;
    this.reconciledAt = this.now();
    const found = differences(topics, await this.options.heldFaults(), this.options.clock.now());
    const confirmed = [...found].filter(([name]) => this.suspected.has(name)).map(([, event]) => event);
    this.suspected = found;
    return takeEvents(topics, confirmed);
  }

  private async commit(topics: Topics, cursor: Cursor, notices: readonly Notice[]): Promise<void> {
    const ids = new Set([...this.topics.keys(), ...topics.keys()]);
    const changed = [...ids].filter((id) => topics.get(id) !== this.topics.get(id));
    if (changed.length === 0 && notices.length === 0 && cursor === this.cursor) return;
    await this.options.store.transaction().execute(async (transaction) => {
      await saveDocument(transaction, "cursor", CURSOR, cursor);
      for (const id of changed) await saveDocument(transaction, "topic", id, topics.get(id));
      await this.outbox.add(transaction, notices);
    });
    this.topics = topics;
    this.cursor = cursor;
  }
}

function chosen(receivers: readonly Receiver[], name: string | undefined): readonly Receiver[] {
  if (receivers.length === 0) throw new InputError("there are no receivers; add some under `notify` in drover.yaml");
  const found = receivers.filter((receiver) => name === undefined || receiver.name === name);
  if (found.length > 0) return found;
  const names = receivers.map((receiver) => receiver.name);
  const likely = nearest(name ?? "", names);
  const hint = likely === undefined ? `the receivers are ${names.join(", ")}` : `did you mean "${likely}"?`;
  throw new InputError(`there is no receiver "${oneLine(name ?? "")}"; ${hint}`);
}
