// One NATS connection that is made again, with jitter, however it ends: refused, cut, or thrown out by the server.

import { connect, type NatsConnection } from "@nats-io/transport-node";
import { type Clock, LONGEST_TIMER_MS, type Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";

/** In PEM. */
export interface TlsCredentials {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
}

export interface LinkOptions {
  readonly url: string;
  /** Asked before each attempt; `refused` says that the server did not accept the last ones. */
  readonly credentials: (refused: boolean) => TlsCredentials | Promise<TlsCredentials>;
  readonly clock: Clock;
  readonly log: Log;
  /** False where the traffic itself shows that a connection is dead. */
  readonly pings?: boolean;
}

const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 10_000;
const CONNECT_TIMEOUT_MS = 5000;

/** Doubles with each failure, and is spread so that a thousand agents do not return at once. */
export function reconnectDelay(failures: number, random: number): number {
  return Math.min(FIRST_DELAY_MS * 2 ** failures, LONGEST_DELAY_MS) * (0.25 + 0.75 * random);
}

export class NatsLink {
  connection: NatsConnection | undefined;
  /** Why the last attempt failed. */
  fault: string | undefined;
  private failures = 0;
  private retry: Timer | undefined;
  private closed = false;

  /** `prepare` runs on each new connection; if it rejects, the connection is given up and made again. */
  constructor(
    private readonly options: LinkOptions,
    private readonly inboxPrefix: string | undefined,
    private readonly prepare: (connection: NatsConnection) => Promise<void>,
  ) {}

  async open(): Promise<void> {
    const { url, log, clock } = this.options;
    let connection: NatsConnection | undefined;
    try {
      const tls = await this.options.credentials(/authorization|certificate/i.test(this.fault ?? ""));
      connection = await connect({
        servers: url.replace(/^\w+:\/\//, ""),
        tls: { ...tls },
        inboxPrefix: this.inboxPrefix,
        reconnect: false,
        timeout: CONNECT_TIMEOUT_MS,
        noAsyncTraces: true,
        ...(this.options.pings === false && { pingInterval: LONGEST_TIMER_MS }),
      });
      if (this.closed) return await connection.close();
      this.connection = connection;
      await this.prepare(connection);
      log.info(`connected to the bus at ${url}`);
      this.failures = 0;
      this.fault = undefined;
      const error = await connection.closed();
      throw error ?? new Error("the connection ended");
    } catch (error) {
      this.connection = undefined;
      await connection?.close();
      if (this.closed) return;
      const hint = /authorization/i.test(messageOf(error)) ? "; is this node enrolled? See `drover doctor`" : "";
      if (messageOf(error) !== this.fault) log.warn(`no connection to the bus at ${url}: ${messageOf(error)}${hint}`);
      this.fault = messageOf(error);
      this.retry = clock.after(reconnectDelay(this.failures++, Math.random()), () => void this.open());
    }
  }

  /** Gives up a connection that has gone quiet. A new one follows. */
  drop(connection: NatsConnection): void {
    if (this.connection === connection) this.connection = undefined;
    void connection.close();
  }

  async close(): Promise<void> {
    this.closed = true;
    this.retry?.cancel();
    await this.connection?.close();
  }
}
