// The head's end of the bus: frames become validated envelopes, each once, and requests get typed replies.

import { setImmediate as nextTurn } from "node:timers/promises";
import type { Clock } from "../base/clock.ts";
import { isWorthLogging, type Log } from "../base/log.ts";
import { carries, type Envelope } from "../contracts/envelope.ts";
import { EVENT } from "../contracts/events.ts";
import { METRIC } from "../contracts/readings.ts";
import type { TypeRegistry } from "../contracts/registry.ts";
import { type EffectorReply, type EffectorRequest, effectorReply } from "../contracts/requests.ts";
import { type DropCause, decodeFrame, type OnDrop, parseJson } from "./frame.ts";
import { SeenMessages } from "./seen-messages.ts";
import { BusError, type HeadTransport } from "./transport.ts";

// Each event is a row on the disk.
const EVENT_BURST = 2000;
const EVENT_EVERY_MS = 1000;
const LONGEST_STRETCH_MS = 50;

interface Sender {
  /** The same string for all its messages, which makes it quick to look up. */
  readonly name: string;
  readonly seen: SeenMessages;
}

export class HeadBus {
  readonly dropped: Record<DropCause, number> = {
    malformed: 0,
    oversized: 0,
    unregistered: 0,
    forbidden: 0,
    duplicate: 0,
    flood: 0,
  };
  /** For each sender, the time up to which it has spent its allowance of events. */
  private readonly spentUntil = new Map<string, number>();
  private readonly senders = new Map<string, Sender>();
  private stretch: { readonly began: number; readonly over: Promise<void> } | undefined;

  constructor(
    readonly transport: HeadTransport,
    private readonly types: TypeRegistry,
    private readonly log: Log,
    private readonly clock: Clock,
  ) {}

  /** A frame is acknowledged once `handle` has resolved for its messages and, if it holds samples or events, those are stored. */
  start(
    handle: (envelope: Envelope) => void | Promise<void>,
    samplesStored?: () => Promise<void>,
    eventsStored?: () => Promise<void>,
  ): Promise<void> {
    return this.transport.start(async (delivery) => {
      if (this.hasRunLong()) await this.stretch?.over;
      const { name: sender, seen } = this.senderCalled(delivery.sender);
      const onDrop: OnDrop = (cause, detail) => this.drop(sender, cause, detail);
      const envelopes = decodeFrame({ ...delivery, sender }, this.types, onDrop);
      for (const envelope of envelopes) {
        if (seen.has(envelope)) {
          this.dropped.duplicate += 1;
          continue;
        }
        if (this.isFlood(envelope)) {
          this.drop(sender, "flood", `more than ${EVENT_BURST} events in a burst`);
        } else {
          const handling = handle(envelope);
          if (handling) await handling;
        }
        seen.add(envelope);
      }
      // A duplicate waits too: its original may not be stored yet.
      const samples = envelopes.some((envelope) => carries(envelope, METRIC)) ? samplesStored?.() : undefined;
      const events = envelopes.some((envelope) => carries(envelope, EVENT)) ? eventsStored?.() : undefined;
      return { stored: samples && events ? samples.then(() => events) : (samples ?? events) };
    });
  }

  async request(request: EffectorRequest, timeoutMs: number): Promise<EffectorReply> {
    const body = await this.transport.request(request.node, Buffer.from(JSON.stringify(request)), timeoutMs);
    const reply = effectorReply.safeParse(parseJson(body));
    if (reply.success) return reply.data;
    this.drop(request.node, "malformed", `the reply of ${request.effector} cannot be read`);
    throw new BusError(`the reply from ${request.node} cannot be read`);
  }

  private senderCalled(name: string): Sender {
    const known = this.senders.get(name);
    if (known) return known;
    const sender = { name, seen: new SeenMessages() };
    this.senders.set(name, sender);
    return sender;
  }

  /** The store answers at once, so a backlog would be handled in one go, and no timer or request served meanwhile. */
  private hasRunLong(): boolean {
    const now = this.clock.monotonic();
    this.stretch ??= {
      began: now,
      over: nextTurn().then(() => {
        this.stretch = undefined;
      }),
    };
    return now - this.stretch.began > LONGEST_STRETCH_MS;
  }

  private isFlood({ sender, type }: Envelope): boolean {
    if (!this.types.find(type)?.durable) return false;
    const now = this.clock.monotonic();
    const spentUntil = Math.max(this.spentUntil.get(sender) ?? now, now) + EVENT_EVERY_MS;
    if (spentUntil - now > EVENT_BURST * EVENT_EVERY_MS) return true;
    this.spentUntil.set(sender, spentUntil);
    return false;
  }

  private drop(sender: string, cause: DropCause, detail: string): void {
    const count = ++this.dropped[cause];
    if (isWorthLogging(count)) this.log.warn(`dropped a message from ${sender}: ${detail} (${count} ${cause})`);
  }
}
