// Reads stored events from a cursor, decides, and commits the cursor, the topics and the outbox as one, so that a
// crash loses no notice and makes none twice.

import { InputError, messageOf } from "../base/errors.ts";
import { nearest, oneLine } from "../base/text.ts";
import type { EventQuery, EventRecord } from "../contracts/api.ts";
import type { ReceiverTest } from "../contracts/notify.ts";
import type { EventWriter } from "../store/event-writer.ts";
import { decide, type Situation } from "./decide.ts";
import { Outbox, type OutboxOptions } from "./outbox.ts";
import { differences } from "./reconcile.ts";
import type { Receiver } from "./settings.ts";
import type { Silences } from "./silences.ts";
import { loadDocuments, saveDocument } from "./tables.ts";
import { type Happening, takeEvents } from "./take-events.ts";
import type { Notice, NoticedAlert, Topic, Topics } from "./topic.ts";

export interface NotifierOptions extends OutboxOptions {
  readonly events: EventWriter & { find(query: EventQuery): Promise<EventRecord[]> };
  readonly silences: Silences;
  settings(): Situation["settings"] | undefined;
  /** The faults that the head holds now, as the events that began them. */
  heldFaults(): Promise<Happening[]>;
}

interface Cursor {
  /** The last event that was read, and when. */
  readonly id: number;
  readonly at: number;
}

const PAGE = 5000;
const LONG_PAST_MS = 3_600_000;
const RECONCILE_EVERY_MS = 30_000;
const CURSOR = "events";
// Faults are followed even so, so that a receiver that is added later hears of those that stand.
const NO_RECEIVERS: Situation["settings"] = { group_wait: 0, group_interval: 0, repeat: 0, receivers: [] };

export class Notifier {
  private readonly outbox: Outbox;
  /** Steady time: it can be stored, yet does not jump while the head runs. */
  private readonly now: () => number;
  private stepping: Promise<void> | undefined;
  private closed = false;
  private unread = true;
  private caughtUp = false;
  private settings: Situation["settings"] | undefined;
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

  /** Call it when an event has been stored. */
  heard(): void {
    this.unread = true;
  }

  /** Does what is due, unless that is under way. It does not wait for receivers, and never rejects. */
  step(): Promise<void> {
    if (this.closed) return Promise.resolve();
    this.stepping ??= this.work()
      .catch((error: unknown) => {
        this.unread = true;
        this.options.log.error(`notifications are held up: ${messageOf(error)}`);
      })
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
    if (settings !== this.settings) await this.outbox.reconfigure(settings.receivers.map(({ name }) => name));
    this.settings = settings;

    const { events, cursor } = await this.readEvents();
    const taken = await this.reconcile(takeEvents(this.topics, events));
    const behind = await this.outbox.behind();
    const situation = { now: this.now(), settings, silences: await this.options.silences.inForce(), behind };
    const topics = new Map<string, Topic>();
    const notices: Notice[] = [];
    for (const [id, before] of taken) {
      const { topic, notices: due } = decide(before, situation);
      if (topic) topics.set(id, topic);
      notices.push(...due);
    }
    await this.commit(topics, cursor, notices);
    for (const receiver of [...behind, ...notices.map((notice) => notice.receiver)]) this.outbox.flush(receiver);
  }

  private async readEvents(): Promise<{ events: EventRecord[]; cursor: Cursor }> {
    if (!this.unread) return { events: [], cursor: this.cursor };
    this.unread = false;
    const page = await this.options.events.find({ after: this.cursor.id, limit: PAGE });
    // What a crash left unread was fresh then, however long the head has been down.
    const at = this.caughtUp ? this.options.clock.now() : this.cursor.at;
    if (page.length === PAGE) this.unread = true;
    else this.caughtUp = true;
    const last = page.at(-1);
    const events = page.filter(({ time }) => at - Date.parse(time) < LONG_PAST_MS);
    return { events, cursor: last ? { id: last.id, at } : this.cursor };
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
