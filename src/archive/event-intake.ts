// Takes the events that come over the bus without holding it up, so that many share a commit.

import { type Clock, sleep } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Envelope } from "../contracts/envelope.ts";
import type { Occurrence } from "../contracts/events.ts";
import type { EventLog } from "./event-log.ts";

const MOST_WAITING = 10_000;
const RETRY_MS = 2000;

export class EventIntake {
  private waiting = 0;
  private stored: Promise<void> = Promise.resolve();
  /** While the store fails. All that wait try again together. */
  private outage: { readonly cause: string; readonly retry: Promise<void> } | undefined;
  private closed = false;

  constructor(
    private readonly events: Pick<EventLog, "take">,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  /** Throws if too many wait, so that the message stays on the bus. */
  take(envelope: Envelope<Occurrence>): void {
    if (this.waiting >= MOST_WAITING) {
      throw new Error(`${this.waiting} events wait for the store${this.outage ? `: ${this.outage.cause}` : ""}`);
    }
    this.waiting += 1;
    const [earlier, own] = [this.stored, this.persist(envelope)];
    this.stored = earlier.then(() => own);
  }

  /** Resolves once all that have been taken would survive a crash. */
  durable(): Promise<void> {
    return this.stored;
  }

  close(): void {
    this.closed = true;
  }

  private async persist(envelope: Envelope<Occurrence>): Promise<void> {
    for (;;) {
      if (this.outage) await this.outage.retry;
      try {
        await this.events.take(envelope);
        this.waiting -= 1;
        return;
      } catch (error) {
        // It is never acknowledged, and so comes again at the next start.
        if (this.closed) return await new Promise(() => {});
        this.noteOutage(messageOf(error));
      }
    }
  }

  private noteOutage(cause: string): void {
    if (this.outage) return;
    this.log.error(`events wait for the store: ${cause}`);
    const retry = sleep(this.clock, RETRY_MS).then(() => {
      this.outage = undefined;
    });
    this.outage = { cause, retry };
  }
}
