// The broker's trunks: one to the relay of each site and owner, made when a channel is asked for, and given up a
// while after the last one.

import type { Duplex } from "node:stream";
import type { Clock, Timer } from "../../../base/clock.ts";
import { messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { keyAtSites, type Owner } from "../../../contracts/broker.ts";
import type { Service } from "../../../contracts/relay.ts";
import { ChannelRefused, Multiplexer, WireLost } from "../../../runner/relay/multiplexer.ts";
import { pauseUnless } from "../../../runner/relay/pace.ts";
import { type JobSite, type JobSites, SiteRefused } from "../job-site.ts";
import { type Channels, NoChannel } from "./channels.ts";
import { nameOfChannel, readRefusal } from "./protocol.ts";

/** So that the next interactive job finds the relay running. */
export const TRUNK_LINGER_MS = 60_000;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;
/** A trunk that has lasted so long was no failure to start. */
const PROVEN_MS = 5000;

type OnWait = (reason: string) => void;

export class Trunks implements Channels {
  private readonly trunks = new Map<string, Trunk>();
  private isClosed = false;

  constructor(
    private readonly sites: JobSites,
    private readonly clock: Clock,
  ) {}

  async open(
    site: string,
    owner: Owner,
    attemptId: string,
    service: Service,
    signal: AbortSignal,
    onWait?: OnWait,
  ): Promise<Duplex> {
    if (this.isClosed) throw brokerStops();
    const key = JSON.stringify([site.toLowerCase(), keyAtSites(owner)]);
    const openSite = (): JobSite => this.sites.open(site, owner);
    const trunk = this.trunks.get(key) ?? new Trunk(site, openSite, this.clock, () => this.trunks.delete(key));
    this.trunks.set(key, trunk);
    return await trunk.open(nameOfChannel(attemptId, service), signal, onWait);
  }

  close(): void {
    this.isClosed = true;
    for (const trunk of [...this.trunks.values()]) trunk.close();
  }
}

class Trunk {
  private readonly closing = new AbortController();
  /** The latest try, which all who wait share. */
  private connection: Promise<Multiplexer> | undefined;
  private multiplexer: Multiplexer | undefined;
  private failures = 0;
  private users = 0;
  private linger: Timer | undefined;

  constructor(
    private readonly site: string,
    private readonly openSite: () => JobSite,
    private readonly clock: Clock,
    private readonly onClose: () => void,
  ) {}

  async open(name: string, signal: AbortSignal, onWait: OnWait | undefined): Promise<Duplex> {
    this.users++;
    this.linger?.cancel();
    try {
      const channel = await this.keepTrying(name, signal, onWait);
      // The runner may have spoken and gone in the same breath.
      if (channel.destroyed) this.leave();
      else channel.once("close", () => this.leave());
      return channel;
    } catch (error) {
      this.leave();
      throw error;
    }
  }

  close(): void {
    this.closing.abort(brokerStops());
    this.linger?.cancel();
    this.multiplexer?.close();
    this.onClose();
  }

  private async keepTrying(name: string, signal: AbortSignal, onWait: OnWait | undefined): Promise<Duplex> {
    let told: string | undefined;
    const tell = (reason: string): void => {
      if (reason !== told) onWait?.(oneLine(reason, 1000));
      told = reason;
    };
    for (;;) {
      signal.throwIfAborted();
      try {
        this.connection ??= this.connect();
        const multiplexer = await unlessAborted(this.connection, signal);
        return await multiplexer.open(name, signal, tell);
      } catch (error) {
        signal.throwIfAborted();
        this.closing.signal.throwIfAborted();
        if (error instanceof ChannelRefused) throw readRefusal(oneLine(error.message, 2000));
        if (error instanceof SiteRefused) throw new NoChannel(`${this.site}: ${error.message}`, "blocked");
        const what = error instanceof WireLost ? `the link to ${this.site} is lost` : `${this.site} cannot be reached`;
        tell(`${what}: ${messageOf(error)}`);
      }
    }
  }

  private async connect(): Promise<Multiplexer> {
    const { signal } = this.closing;
    try {
      const pauseMs = Math.min(FIRST_RETRY_MS * 2 ** (this.failures - 1), LONGEST_RETRY_MS);
      await (this.failures > 0 ? pauseUnless(signal, this.clock, pauseMs) : undefined);
      signal.throwIfAborted();
      const site = this.openSite();
      if (!site.relay) throw new SiteRefused("it has no relay", "site");
      const wire = await site.relay(signal);
      const multiplexer = new Multiplexer(wire, this.clock);
      wire.lend?.(multiplexer);
      if (signal.aborted) multiplexer.close();
      this.multiplexer = multiplexer;
      const began = this.clock.monotonic();
      void multiplexer.closed.then(() => this.forgetConnection(this.clock.monotonic() - began >= PROVEN_MS));
      return multiplexer;
    } catch (error) {
      this.forgetConnection(false);
      throw error;
    }
  }

  private forgetConnection(hasWorked: boolean): void {
    this.connection = undefined;
    this.failures = hasWorked ? 0 : this.failures + 1;
  }

  private leave(): void {
    if (--this.users > 0 || this.closing.signal.aborted) return;
    this.linger = this.clock.after(TRUNK_LINGER_MS, () => this.close());
  }
}

function brokerStops(): NoChannel {
  return new NoChannel("the broker is stopping", "over");
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    signal.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
