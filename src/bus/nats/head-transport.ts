// The head's transport over NATS JetStream. Reports wait in a work queue until the head has handled them.
//
// To tell the present from a backlog without trusting anyone's wall clock, the head keeps writing marks into the same
// stream. A report is live only if the last mark before it is one that this head wrote a moment ago.

import { randomUUID } from "node:crypto";
import {
  AckPolicy,
  type ConsumerMessages,
  DiscardPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JsMsg,
  jetstreamManager,
  RetentionPolicy,
  StorageType,
} from "@nats-io/jetstream";
import { headers, type Msg, type NatsConnection, nanos } from "@nats-io/transport-node";
import { type Timer, withDeadline } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { BusError, type HeadTransport, MAX_FRAME_BYTES, type Receiver } from "../transport.ts";
import { type LinkOptions, NatsLink } from "./link.ts";
import * as names from "./subjects.ts";

const MARK_EVERY_MS = 2000;
const LIVE_WITHIN_MS = 10_000;
const REDELIVER_AFTER_MS = 2000;
const START_TIMEOUT_MS = 20_000;
const MAX_STREAM_BYTES = 1 << 30;
// A day of rounds: one node that floods cannot take the room of the others.
const MAX_FRAMES_A_NODE = 10_000;

export class NatsHeadTransport implements HeadTransport {
  readonly name = "nats";
  private link: NatsLink | undefined;
  private readonly markPrefix = `${randomUUID()} `;
  private lastMarkAt = Number.NEGATIVE_INFINITY;
  private marking: Timer | undefined;
  private reading: Promise<void> = Promise.resolve();
  private readonly waiting = new Map<string, { node: string; resolve(reply: Uint8Array): void }>();

  constructor(private readonly options: LinkOptions) {}

  get connected(): boolean {
    return this.link?.connection !== undefined;
  }

  async start(receive: Receiver): Promise<void> {
    const receiving = new Promise<void>((resolve) => {
      this.link = new NatsLink(this.options, undefined, (connection) =>
        this.prepare(connection, receive).then(resolve),
      );
      void this.link.open();
    });
    try {
      await withDeadline(this.options.clock, START_TIMEOUT_MS, receiving);
    } catch (cause) {
      await this.close();
      throw new BusError(`cannot use the bus at ${this.options.url}: ${this.link?.fault ?? messageOf(cause)}`, {
        cause,
      });
    }
  }

  async request(node: string, body: Uint8Array, timeoutMs: number): Promise<Uint8Array> {
    const ticket = randomUUID();
    const reply = new Promise<Uint8Array>((resolve) => this.waiting.set(ticket, { node, resolve }));
    try {
      const connection = this.link?.connection;
      if (!connection) throw new Error("there is no connection to the bus");
      const marks = headers();
      marks.set(names.REQUEST_HEADER, ticket);
      connection.publish(names.requestSubject(node), body, { headers: marks });
      return await withDeadline(this.options.clock, timeoutMs, reply);
    } catch (cause) {
      throw new BusError(`${node}: ${messageOf(cause)}`, { cause });
    } finally {
      this.waiting.delete(ticket);
    }
  }

  async close(): Promise<void> {
    this.marking?.cancel();
    await this.link?.close();
    await this.reading;
  }

  private async prepare(connection: NatsConnection, receive: Receiver): Promise<void> {
    await this.reading;
    connection.subscribe(names.ALL_REPLIES, {
      callback: (error, reply) => {
        if (!error) this.takeReply(reply);
      },
    });
    const messages = await openQueue(connection);
    this.lastMarkAt = Number.NEGATIVE_INFINITY;
    this.reading = this.read(messages, receive)
      .catch((error: unknown) => this.options.log.warn(`reading from the bus failed: ${messageOf(error)}`))
      .finally(() => this.link?.drop(connection));
    void connection.closed().then(() => messages.stop());
    await this.mark(connection);
  }

  private takeReply(reply: Msg): void {
    const request = this.waiting.get(reply.headers?.get(names.REQUEST_HEADER) ?? "");
    if (request?.node === names.nodeOfSubject(reply.subject)) request.resolve(reply.data);
  }

  /** Also the heartbeat of the connection: a mark that is not acknowledged ends it. */
  private async mark(connection: NatsConnection): Promise<void> {
    const { clock } = this.options;
    await connection.request(names.MARK_SUBJECT, this.markPrefix + clock.monotonic(), { timeout: LIVE_WITHIN_MS });
    this.marking?.cancel();
    this.marking = clock.after(MARK_EVERY_MS, () => this.mark(connection).catch(() => this.link?.drop(connection)));
  }

  private async read(messages: ConsumerMessages, receive: Receiver): Promise<void> {
    for await (const message of messages) {
      try {
        if (message.subject === names.MARK_SUBJECT) this.takeMark(message);
        else
          await receive({
            sender: names.nodeOfSubject(message.subject),
            frame: message.data,
            replayed: this.isOld(message),
          });
      } catch (error) {
        this.options.log.error(`a report could not be handled, and will come again: ${messageOf(error)}`);
        message.nak(REDELIVER_AFTER_MS);
        continue;
      }
      message.ack();
    }
  }

  private takeMark(message: JsMsg): void {
    const mark = message.string();
    if (mark.startsWith(this.markPrefix) && !message.redelivered)
      this.lastMarkAt = Number(mark.slice(this.markPrefix.length));
  }

  private isOld(message: JsMsg): boolean {
    if (message.redelivered || message.headers?.has(names.REPLAYED_HEADER)) return true;
    return this.options.clock.monotonic() - this.lastMarkAt > LIVE_WITHIN_MS;
  }
}

async function openQueue(connection: NatsConnection): Promise<ConsumerMessages> {
  const manager = await jetstreamManager(connection);
  await manager.streams.info(names.STREAM).catch((error: unknown) => {
    if (!isApiError(error, JetStreamApiCodes.StreamNotFound)) throw error;
    return manager.streams.add({
      name: names.STREAM,
      subjects: [names.ALL_REPORTS],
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
  await manager.consumers.delete(names.STREAM, names.CONSUMER).catch((error: unknown) => {
    if (!isApiError(error, JetStreamApiCodes.ConsumerNotFound)) throw error;
  });
  await manager.consumers.add(names.STREAM, {
    durable_name: names.CONSUMER,
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(60_000),
    // Reports that cannot be stored just now must not hold up those that can be handled.
    max_ack_pending: -1,
  });
  const consumer = await manager.jetstream().consumers.get(names.STREAM, names.CONSUMER);
  return await consumer.consume({ max_messages: 500, abort_on_missing_resource: true });
}

function isApiError(error: unknown, code: number): boolean {
  return error instanceof JetStreamApiError && error.code === code;
}
