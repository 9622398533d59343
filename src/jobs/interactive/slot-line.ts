// The broker's line to one batch job's second slot. It keeps the latest offer, so that a guest need not ask for it.

import type { Duplex } from "node:stream";
import type { Clock, Timer } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import {
  type FromSlot,
  fromSlot,
  MAX_SHARE_MESSAGE_BYTES,
  type SlotOffer,
  type ToSlot,
} from "../../contracts/share.ts";
import { onLines } from "../../runner/lines.ts";
import { NoChannel } from "../sites/relay/channels.ts";

export interface LineHooks {
  open(signal: AbortSignal, onWait: (reason: string) => void): Promise<Duplex>;
  /** Also when the slot has changed. */
  hear(message: FromSlot): void;
}

export type SlotState =
  | { readonly kind: "offered"; readonly offer: SlotOffer }
  | { readonly kind: "taken"; readonly guest: string }
  /** `forNow`: its runner is about to say more. */
  | { readonly kind: "none"; readonly why: string; readonly forNow: boolean };

const REOPEN_MS = 250;
const AFTER_FAILURE_MS = 30_000;
const NOT_HEARD = { kind: "none", why: "its runner has not been heard from", forNow: true } as const;

export class SlotLine {
  private readonly closing = new AbortController();
  private channel: Duplex | undefined;
  private reopening: Timer | undefined;
  private heard: SlotState = NOT_HEARD;
  private heardAt = 0;

  constructor(
    private readonly clock: Clock,
    private readonly hooks: LineHooks,
  ) {
    void this.connect();
  }

  get state(): SlotState {
    const { heard } = this;
    if (heard.kind !== "offered" || heard.offer.secondsLeft === null) return heard;
    const secondsLeft = Math.floor(heard.offer.secondsLeft - (this.clock.monotonic() - this.heardAt) / 1000);
    return { kind: "offered", offer: { ...heard.offer, secondsLeft: Math.max(0, secondsLeft) } };
  }

  /** It is lost if there is no channel now. A new channel begins with news of the slot, on which to send it again. */
  send(message: ToSlot): void {
    this.channel?.write(`${JSON.stringify(message)}\n`);
  }

  close(): void {
    this.closing.abort();
    this.reopening?.cancel();
    this.channel?.destroy();
  }

  private async connect(): Promise<void> {
    const { signal } = this.closing;
    const unreachable = (why: string): void => {
      this.heard = { kind: "none", why: `it cannot be reached: ${why}`, forNow: false };
    };
    let pause = REOPEN_MS;
    try {
      await this.listen(await this.hooks.open(signal, unreachable));
      this.heard = NOT_HEARD;
    } catch (error) {
      unreachable(messageOf(error));
      if (error instanceof NoChannel && error.kind === "over") return;
      pause = AFTER_FAILURE_MS;
    }
    if (!signal.aborted) this.reopening = this.clock.after(pause, () => void this.connect());
  }

  /** Until the channel breaks. */
  private listen(channel: Duplex): Promise<void> {
    // The runner may have gone in the same breath, and then no event is to come.
    if (channel.destroyed) return Promise.resolve();
    this.channel = channel;
    onLines(channel, MAX_SHARE_MESSAGE_BYTES, (line) => {
      for (const message of parsed(line)) this.take(message);
    });
    channel.on("end", () => channel.destroy());
    if (this.closing.signal.aborted) channel.destroy();
    return new Promise((resolve) => {
      channel.on("close", () => {
        this.channel = undefined;
        resolve();
      });
    });
  }

  private take(message: FromSlot): void {
    if (message.kind === "slot") {
      this.heard = stateOf(message);
      this.heardAt = this.clock.monotonic();
    }
    this.hooks.hear(message);
  }
}

function stateOf({ offer, guest }: Extract<FromSlot, { kind: "slot" }>): SlotState {
  if (guest !== null) return { kind: "taken", guest };
  return offer === null
    ? { kind: "none", why: "its program is not running", forNow: true }
    : { kind: "offered", offer };
}

/** A newer runner may say what this broker does not know. */
function parsed(line: string): FromSlot[] {
  try {
    return [fromSlot.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}
