// A runner's link to the relay. From the first `serve` on it watches for invitations, and follows each one once.

import type { Duplex } from "node:stream";
import { type Clock, withDeadline } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { RunnerRelay, Service } from "../../contracts/relay.ts";
import { INVITATION, type Invitation, NO_ANSWER } from "./invitation.ts";
import type { ChannelRequest, Multiplexer } from "./multiplexer.ts";
import { Pace } from "./pace.ts";

/** For the last bytes, before the runner exits. */
const FINISH_MS = 2000;

export class RelayLink implements RunnerRelay {
  private readonly handlers = new Map<string, (channel: Duplex) => void>();
  /** For services that are not served yet. */
  private readonly early = new Set<ChannelRequest>();
  private readonly closing = new AbortController();
  private isWatching = false;
  private multiplexer: Multiplexer | undefined;
  private whyNoLink: string | undefined;

  constructor(
    private readonly folder: string,
    private readonly clock: Clock,
  ) {}

  serve(service: Service, handler: (channel: Duplex) => void): () => void {
    this.handlers.set(service, handler);
    queueMicrotask(() => this.handOver());
    if (!this.isWatching) void this.watch();
    return () => {
      if (this.handlers.get(service) === handler) this.handlers.delete(service);
    };
  }

  trouble(): string | undefined {
    return this.whyNoLink;
  }

  /** What has been written to a channel is still sent, unless its reader takes too long. */
  async close(): Promise<void> {
    this.closing.abort();
    if (!this.multiplexer) return;
    await withDeadline(this.clock, FINISH_MS, this.multiplexer.finish()).catch(() => {});
    this.multiplexer.close();
  }

  private async watch(): Promise<void> {
    this.isWatching = true;
    const { signal } = this.closing;
    const pace = new Pace(this.clock, { firstMs: 10, longestMs: 1000 });
    let followed: string | undefined;
    while (!signal.aborted) {
      const invitation = await INVITATION.read(this.folder);
      if (invitation && invitation.id !== followed) {
        followed = invitation.id;
        await this.follow(invitation);
        pace.hurry();
      }
      await pace.pause(signal);
    }
  }

  /** Lasts as long as the connection. */
  private async follow(invitation: Invitation): Promise<void> {
    const [{ dial }, { Multiplexer }] = await Promise.all([import("./dial.ts"), import("./multiplexer.ts")]);
    try {
      const socket = await dial(invitation, this.clock, this.closing.signal);
      this.whyNoLink = undefined;
      this.multiplexer = new Multiplexer({ input: socket, output: socket }, this.clock, (request) => {
        this.early.add(request);
        request.signal.addEventListener("abort", () => this.early.delete(request));
        this.handOver();
      });
      socket.resume();
      await this.multiplexer.closed;
    } catch (error) {
      if (this.closing.signal.aborted) return;
      this.whyNoLink = oneLine(messageOf(error), 1000);
      // The job may have filled the disk.
      await NO_ANSWER.write(this.folder, { id: invitation.id, reason: this.whyNoLink }).catch(() => {});
    }
  }

  private handOver(): void {
    for (const request of this.early) {
      const handler = this.handlers.get(request.name);
      if (!handler) continue;
      this.early.delete(request);
      handler(request.accept());
    }
  }
}
