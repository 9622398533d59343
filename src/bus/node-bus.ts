// An agent's end of the bus. Events are on disk before they are sent; other messages go there only if sending fails.

import type { Clock, Timer } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { isWorthLogging, type Log } from "../base/log.ts";
import type { Envelope } from "../contracts/envelope.ts";
import type { TypeRegistry } from "../contracts/registry.ts";
import { type EffectorReply, type EffectorRequest, effectorRequest } from "../contracts/requests.ts";
import { encodeFrames, parseJson } from "./frame.ts";
import type { Spool, SpoolEntry } from "./spool.ts";
import type { NodeTransport } from "./transport.ts";

export interface NodeBusOptions {
  readonly transport: NodeTransport;
  readonly spool: Spool;
  readonly types: TypeRegistry;
  readonly clock: Clock;
  readonly log: Log;
}

export interface NodeBusHandlers {
  connected(): void;
  request(request: EffectorRequest): Promise<EffectorReply>;
}

const REPLAY_RETRY_MS = 2000;

export class NodeBus {
  /** Messages that could not be encoded, and requests that could not be read. */
  dropped = 0;
  /** Spooled entries whose first attempt is still under way. */
  private readonly inFlight = new Set<SpoolEntry>();
  private replaying = false;
  private retry: Timer | undefined;
  private closed = false;

  constructor(private readonly options: NodeBusOptions) {}

  start(handlers: NodeBusHandlers): void {
    this.options.transport.start({
      connected: () => {
        handlers.connected();
        // After whatever that has published: the present goes first.
        queueMicrotask(() => void this.replay());
      },
      request: async (body) => {
        const request = effectorRequest.safeParse(parseJson(body));
        if (request.success) return Buffer.from(JSON.stringify(await handlers.request(request.data)));
        this.drop("a request cannot be read");
        return undefined;
      },
    });
  }

  /** Resolves once the envelopes are with the bus or in the spool. Never rejects. */
  async send(envelopes: readonly Envelope[]): Promise<void> {
    const durable = envelopes.some((envelope) => this.options.types.find(envelope.type)?.durable);
    const frames = encodeFrames(envelopes, (_, detail) => this.drop(detail));
    await Promise.all(frames.map((frame) => this.sendFrame(frame, durable)));
  }

  async close(): Promise<void> {
    this.closed = true;
    this.retry?.cancel();
    await this.options.transport.close();
  }

  private async sendFrame(frame: Buffer, durable: boolean): Promise<void> {
    const { transport, spool } = this.options;
    const entry = durable ? spool.add(frame, "event") : undefined;
    if (entry) this.inFlight.add(entry);
    try {
      await transport.send(frame, false);
      if (entry) spool.remove(entry);
    } catch (error) {
      this.options.log.debug(`spooled a frame: ${messageOf(error)}`);
      if (!entry) spool.add(frame, "sample");
      this.replayLater();
    } finally {
      if (entry) this.inFlight.delete(entry);
    }
  }

  private async replay(): Promise<void> {
    if (this.replaying) return;
    this.replaying = true;
    const { transport, spool } = this.options;
    try {
      for (const entry of spool.entries()) {
        const frame = this.inFlight.has(entry) ? undefined : spool.read(entry);
        if (!frame) continue;
        await transport.send(frame, true);
        spool.remove(entry);
      }
    } catch {
      this.replayLater();
    } finally {
      this.replaying = false;
    }
  }

  private replayLater(): void {
    // While there is no connection, the next one starts the replay.
    if (this.retry || this.closed || !this.options.transport.connected) return;
    this.retry = this.options.clock.after(REPLAY_RETRY_MS * (1 + Math.random()), () => {
      this.retry = undefined;
      if (this.replaying) this.replayLater();
      else void this.replay();
    });
  }

  private drop(detail: string): void {
    this.dropped += 1;
    if (isWorthLogging(this.dropped)) this.options.log.warn(`dropped: ${detail} (${this.dropped} so far)`);
  }
}
