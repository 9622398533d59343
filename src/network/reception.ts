// Takes other heads' transfers, within bounds: of each one's bytes and time, and of how many an hour.

import type { IncomingMessage } from "node:http";
import { type Clock, sleep } from "../base/clock.ts";
import { plural } from "../base/text.ts";
import type { TransferReceipt } from "../contracts/links.ts";
import { timeArrival } from "./measure/time-arrival.ts";
import type { NetworkSettings } from "./settings.ts";
import type { TestSlot } from "./test-slot.ts";

export type Outcome =
  | { readonly kind: "received"; readonly receipt: TransferReceipt }
  | { readonly kind: "busy" | "closed"; readonly why: string };

const HOUR_MS = 3_600_000;
/** All callers together may send as much as so many could. */
const CALLERS = 10;
/** For a sender that was cut short to read the answer. */
const GRACE_MS = 1000;

export class Reception {
  private taken: { readonly caller: string; readonly at: number }[] = [];

  constructor(
    private readonly slot: TestSlot,
    private readonly settings: () => NetworkSettings,
    private readonly clock: Clock,
  ) {}

  /** `caller` is the token's name, which the tokens derived from it share. */
  receive(data: IncomingMessage, caller: string, askedMs = Number.POSITIVE_INFINITY): Promise<Outcome> {
    const { clock } = this;
    const refusal = this.refusalOf(caller);
    if (refusal) {
      void this.dismiss(data);
      return Promise.resolve(refusal);
    }
    this.taken.push({ caller, at: clock.monotonic() });
    const { transfer_size: bytes, transfer_time } = this.settings();
    return new Promise((resolve) => {
      void this.slot.take(async () => {
        const receipt = await timeArrival(data, { bytes, ms: Math.min(askedMs, transfer_time) }, clock);
        resolve({ kind: "received", receipt });
        await this.dismiss(data);
      });
    });
  }

  private refusalOf(caller: string): Outcome | undefined {
    const { enabled, transfers_taken: most } = this.settings();
    if (!enabled || most === 0) return { kind: "closed", why: "this head takes no test transfers" };
    if (this.slot.isTaken) return { kind: "busy", why: "this head is in another test" };
    this.taken = this.taken.filter(({ at }) => this.clock.monotonic() - at < HOUR_MS);
    const isTheirs = this.taken.filter((transfer) => transfer.caller === caller).length >= most;
    if (!isTheirs && this.taken.length < CALLERS * most) return undefined;
    const limit = isTheirs
      ? `${plural(most, "transfer")} an hour from ${caller}`
      : `${CALLERS * most} transfers an hour`;
    return { kind: "busy", why: `this head takes only ${limit}` };
  }

  /** Reads no more, and ends the connection of a sender that has more to send. */
  private async dismiss(data: IncomingMessage): Promise<void> {
    if (data.readableEnded || data.destroyed) return;
    // The server would read to the end of a body that nobody has begun to read.
    data.read(0);
    await sleep(this.clock, GRACE_MS);
    data.socket.destroy();
  }
}
