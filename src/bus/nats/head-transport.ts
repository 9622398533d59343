// The head's transport over NATS JetStream. Reports wait in a work queue until the head has stored them.
//
// To tell the present from a backlog without trusting anyone's wall clock, the head keeps writing marks into the same
// stream. A report is live only if the last mark before it is one that this head wrote a moment ago.

import { randomUUID } from "node:crypto";
import { headers, type Msg, type NatsConnection } from "@nats-io/transport-node";
import { type Timer, withDeadline } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { BusError, type HeadTransport, type Receiver } from "../transport.ts";
import { Bypass, type BypassOptions } from "./bypass.ts";
import { type LinkOptions, NatsLink } from "./link.ts";
import * as names from "./subjects.ts";
import { isRedelivered, WorkQueue } from "./work-queue.ts";

const MARK_EVERY_MS = 2000;
const LIVE_WITHIN_MS = 10_000;
const START_TIMEOUT_MS = 20_000;
const CLOSE_TIMEOUT_MS = 5000;

export class NatsHeadTransport implements HeadTransport {
  readonly name = "nats";
  private link: NatsLink | undefined;
  private readonly markPrefix = `${randomUUID()} `;
  private lastMarkAt = Number.NEGATIVE_INFINITY;
  private marking: Timer | undefined;
  private queue: WorkQueue | undefined;
  /** For the last frame that had to wait. */
  private acknowledged: Promise<void> = Promise.resolve();
  private reading: Promise<void> = Promise.resolve();
  private readonly waiting = new Map<string, { node: string; resolve(reply: Uint8Array): void }>();

  constructor(private readonly options: LinkOptions & BypassOptions) {}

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
    const { queue, link } = this;
    // So that this is not taken for a fault of the connection.
    this.queue = undefined;
    queue?.stop();
    // What is left unacknowledged comes again at the next start.
    await withDeadline(this.options.clock, CLOSE_TIMEOUT_MS, this.finishAcknowledging()).catch(() => {});
    this.marking?.cancel();
    await link?.close();
    await this.reading;
  }

  private async finishAcknowledging(): Promise<void> {
    await this.reading;
    await this.acknowledged;
    await this.link?.connection?.flush();
  }

  private async prepare(connection: NatsConnection, receive: Receiver): Promise<void> {
    await this.reading;
    connection.subscribe(names.ALL_REPLIES, {
      callback: (error, reply) => {
        if (!error) this.takeReply(reply);
      },
    });
    const queue = await WorkQueue.open(connection, this.options.clock);
    this.queue = queue;
    this.lastMarkAt = Number.NEGATIVE_INFINITY;
    this.reading = queue
      .read((message) => this.take(message, queue, receive))
      .catch((error: unknown) => this.options.log.warn(`reading from the bus failed: ${messageOf(error)}`))
      .finally(() => this.queue === queue && this.link?.drop(connection));
    const marks = { prefix: this.markPrefix, liveWithinMs: LIVE_WITHIN_MS };
    await this.mark(connection, new Bypass(connection, receive, marks, this.options));
  }

  private takeReply(reply: Msg): void {
    const request = this.waiting.get(reply.headers?.get(names.REQUEST_HEADER) ?? "");
    if (request?.node === names.nodeOfSubject(reply.subject)) request.resolve(reply.data);
  }

  /** Also the heartbeat of the connection: a mark that is not acknowledged ends it. */
  private async mark(connection: NatsConnection, bypass: Bypass): Promise<void> {
    const { clock } = this.options;
    const mark = this.markPrefix + clock.monotonic();
    bypass.review(await connection.request(names.MARK_SUBJECT, mark, { timeout: LIVE_WITHIN_MS }));
    this.marking?.cancel();
    this.marking = clock.after(MARK_EVERY_MS, () =>
      this.mark(connection, bypass).catch(() => this.link?.drop(connection)),
    );
  }

  private async take(message: Msg, queue: WorkQueue, receive: Receiver): Promise<void> {
    const { subject, reply: receipt = "" } = message;
    if (subject === names.MARK_SUBJECT) {
      this.takeMark(message);
      return queue.acknowledge(receipt);
    }
    try {
      const sender = names.nodeOfSubject(subject);
      const { stored } = await receive({ sender, frame: message.data, replayed: this.isOld(message) });
      if (stored) this.acknowledged = stored.then(() => queue.acknowledge(receipt));
      else queue.acknowledge(receipt);
    } catch (error) {
      this.options.log.error(`a report could not be handled, and will come again: ${messageOf(error)}`);
      queue.bringAgain(message);
    }
  }

  private takeMark(message: Msg): void {
    const mark = message.string();
    if (mark.startsWith(this.markPrefix) && !isRedelivered(message))
      this.lastMarkAt = Number(mark.slice(this.markPrefix.length));
  }

  private isOld(message: Msg): boolean {
    if (isRedelivered(message) || message.headers?.has(names.REPLAYED_HEADER)) return true;
    return this.options.clock.monotonic() - this.lastMarkAt > LIVE_WITHIN_MS;
  }
}
