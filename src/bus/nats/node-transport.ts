// An agent's transport over NATS. Publishing to JetStream is a plain request, so the agent needs no JetStream client.

import { headers, type Msg, type NatsConnection, TimeoutError } from "@nats-io/transport-node";
import { messageOf } from "../../base/errors.ts";
import { BusError, MAX_FRAME_BYTES, type NodeHandlers, type NodeTransport } from "../transport.ts";
import { type LinkOptions, NatsLink } from "./link.ts";
import {
  inboxPrefix,
  REPLAYED_HEADER,
  REQUEST_HEADER,
  replySubject,
  reportSubject,
  requestSubject,
} from "./subjects.ts";

// Node wakes even for a cancelled timer, unless another is due first. With this timeout, the next usual round is.
const ACK_TIMEOUT_MS = 10_000;

export class NatsNodeTransport implements NodeTransport {
  private link: NatsLink | undefined;
  private readonly subject: string;

  constructor(
    private readonly node: string,
    private readonly options: LinkOptions,
  ) {
    this.subject = reportSubject(node);
  }

  get connected(): boolean {
    return this.link?.connection !== undefined;
  }

  start(handlers: NodeHandlers): void {
    // Pings would wake the node between rounds, and each round's acknowledgement tells as much.
    const options = { ...this.options, pings: false };
    this.link = new NatsLink(options, inboxPrefix(this.node), async (connection) => {
      connection.subscribe(requestSubject(this.node), {
        callback: (error, message) => {
          if (!error) void this.answer(connection, message, handlers);
        },
      });
      handlers.connected();
    });
    void this.link.open();
  }

  async send(frame: Uint8Array, replayed: boolean): Promise<void> {
    const connection = this.link?.connection;
    if (!connection) throw new BusError("there is no connection to the bus");
    if (frame.length > MAX_FRAME_BYTES) throw new BusError(`a frame of ${frame.length} bytes is too large`);
    const marks = replayed ? headers() : undefined;
    marks?.set(REPLAYED_HEADER, "1");
    try {
      const reply = await connection.request(this.subject, frame, { timeout: ACK_TIMEOUT_MS, headers: marks });
      const { error } = reply.json<{ error?: { description: string } }>();
      if (error) throw new Error(error.description);
    } catch (cause) {
      // A cut cable says nothing, and TCP would go on trying for a quarter of an hour.
      if (cause instanceof TimeoutError) this.link?.drop(connection);
      throw new BusError(`the bus did not take a frame: ${messageOf(cause)}`, { cause });
    }
  }

  async close(): Promise<void> {
    await this.link?.close();
  }

  private async answer(connection: NatsConnection, request: Msg, handlers: NodeHandlers): Promise<void> {
    try {
      // The server's own acknowledgements, which another node could have sent here, have no such header.
      const ticket = request.headers?.get(REQUEST_HEADER);
      const reply = ticket ? await handlers.request(request.data) : undefined;
      if (reply) connection.publish(replySubject(this.node), reply, { headers: request.headers });
    } catch (error) {
      this.options.log.warn(`could not answer the head: ${messageOf(error)}`);
    }
  }
}
