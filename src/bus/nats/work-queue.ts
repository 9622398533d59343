// The stream in which reports wait for the head, and how the head pulls from it.
//
// The client library's consumers wake the head for each message, and fetch without bound while it is behind. Here a
// pull brings whatever waits, or else the next message, and another follows only when those have been handled.

import {
  AckPolicy,
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  jetstreamManager,
  RetentionPolicy,
  StorageType,
} from "@nats-io/jetstream";
import { createInbox, type Msg, type NatsConnection, nanos } from "@nats-io/transport-node";
import { type Clock, sleep, type Timer } from "../../base/clock.ts";
import { MAX_FRAME_BYTES } from "../transport.ts";
import { ALL_REPORTS, CONSUMER, STREAM } from "./subjects.ts";

const MAX_STREAM_BYTES = 1 << 30;
// A day of rounds: one node that floods cannot take the room of the others.
const MAX_FRAMES_A_NODE = 10_000;
const BATCH = 500;
const PULL_EXPIRES_MS = 10_000;
const PULL_SUBJECT = `$JS.API.CONSUMER.MSG.NEXT.${STREAM}.${CONSUMER}`;
const PULL = JSON.stringify({ batch: BATCH, no_wait: true, expires: nanos(PULL_EXPIRES_MS) });
/** The server ends a pull with one of these when it has no more. */
const NO_MORE = [404, 408];
/** A message's reply subject goes on from here with how often it has been delivered. */
const BEFORE_DELIVERIES = `.${STREAM}.${CONSUMER}.`;
const REDELIVER_AFTER_MS = 2000;
const ACK = Buffer.from("+ACK");
const NAK = Buffer.from(`-NAK ${JSON.stringify({ delay: nanos(REDELIVER_AFTER_MS) })}`);
// Between pulls the head rests for a millisecond for each recent message, so a small site's reports do not wait.
const LONGEST_REST_MS = 100;
const RECENT_MS = 2000;

export class WorkQueue {
  private readonly inbox = createInbox();
  private readonly messages;
  private patience: Timer | undefined;
  private recentMessages = 0;
  private restedAt = 0;

  private constructor(
    private readonly connection: NatsConnection,
    private readonly clock: Clock,
  ) {
    this.messages = connection.subscribe(this.inbox);
  }

  static async open(connection: NatsConnection, clock: Clock): Promise<WorkQueue> {
    await prepareStream(connection);
    return new WorkQueue(connection, clock);
  }

  /** One message at a time, until it is stopped, the connection ends or the server no longer answers. */
  async read(take: (message: Msg) => Promise<void>): Promise<void> {
    let count = 0;
    try {
      this.pull();
      for await (const message of this.messages) {
        if (message.subject === this.inbox) {
          const { code = 0, description } = message.headers ?? {};
          if (!NO_MORE.includes(code)) throw new Error(`the server answered ${code} ${description}`);
          await this.rest(count);
        } else {
          await take(message);
          if (++count < BATCH) continue;
        }
        count = 0;
        this.pull();
      }
    } finally {
      this.patience?.cancel();
    }
  }

  stop(): void {
    this.messages.unsubscribe();
  }

  /** `receipt` is the message's reply subject. If the connection has ended, the message comes again on the next. */
  acknowledge(receipt: string): void {
    if (!this.connection.isClosed()) this.connection.publish(receipt, ACK);
  }

  bringAgain(message: Msg): void {
    message.respond(NAK);
  }

  private pull(): void {
    if (this.messages.isClosed()) return;
    this.patience?.cancel();
    this.patience = this.clock.after(3 * PULL_EXPIRES_MS, () => this.stop());
    this.connection.publish(PULL_SUBJECT, PULL, { reply: this.inbox });
  }

  private async rest(newMessages: number): Promise<void> {
    const now = this.clock.monotonic();
    this.recentMessages = this.recentMessages * Math.exp((this.restedAt - now) / RECENT_MS) + newMessages;
    this.restedAt = now;
    await sleep(this.clock, Math.min(this.recentMessages, LONGEST_REST_MS));
  }
}

export function isRedelivered({ reply = "" }: Msg): boolean {
  return !reply.startsWith("1.", reply.indexOf(BEFORE_DELIVERIES) + BEFORE_DELIVERIES.length);
}

async function prepareStream(connection: NatsConnection): Promise<void> {
  const manager = await jetstreamManager(connection);
  await manager.streams.info(STREAM).catch((error: unknown) => {
    if (!isApiError(error, JetStreamApiCodes.StreamNotFound)) throw error;
    return manager.streams.add({
      name: STREAM,
      subjects: [ALL_REPORTS],
      retention: RetentionPolicy.Workqueue,
      storage: StorageType.File,
      // When it is full, agents are refused and keep spooling; nothing acknowledged is thrown away.
      discard: DiscardPolicy.New,
      discard_new_per_subject: true,
      max_bytes: MAX_STREAM_BYTES,
      max_msgs_per_subject: MAX_FRAMES_A_NODE,
      max_msg_size: MAX_FRAME_BYTES + 1024,
      deny_delete: true,
      deny_purge: true,
    });
  });
  // A new consumer gets at once, and in order, whatever the last one left unacknowledged.
  await manager.consumers.delete(STREAM, CONSUMER).catch((error: unknown) => {
    if (!isApiError(error, JetStreamApiCodes.ConsumerNotFound)) throw error;
  });
  await manager.consumers.add(STREAM, {
    durable_name: CONSUMER,
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(60_000),
    // Reports that cannot be stored just now must not hold up those that can be handled.
    max_ack_pending: -1,
  });
}

function isApiError(error: unknown, code: number): boolean {
  return error instanceof JetStreamApiError && error.code === code;
}
