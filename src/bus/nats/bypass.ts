// Hears reports as they are published, while the stream cannot store them, so that repairs go on with a full disk.
// Nothing is acknowledged this way: an agent that is refused keeps its frame, and sends it again later.

import type { Msg, NatsConnection, Subscription } from "@nats-io/transport-node";
import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { Receiver } from "../transport.ts";
import { ALL_REPORTS, MARK_SUBJECT, nodeOfSubject, REPLAYED_HEADER } from "./subjects.ts";

export interface BypassOptions {
  readonly clock: Clock;
  readonly log: Log;
  /** Known of the head's own server. A short mark can still fit where a report does not. */
  isShortOfRoom?(): boolean;
}

/** The head's marks come this way too, and show that it is not behind. */
interface Marks {
  readonly prefix: string;
  readonly liveWithinMs: number;
}

export class Bypass {
  private reports: Subscription | undefined;

  constructor(
    private readonly connection: NatsConnection,
    private readonly receive: Receiver,
    private readonly marks: Marks,
    private readonly options: BypassOptions,
  ) {}

  /** Opens or closes, by the server's answer to a mark. */
  review(answer: Msg): void {
    const { log, isShortOfRoom } = this.options;
    const refusal = answer.json<{ error?: { description: string } }>().error?.description;
    const cause = refusal ?? (isShortOfRoom?.() ? "its disk is full" : undefined);
    if (cause === undefined) {
      if (this.reports) log.info("the bus stores reports again");
      this.reports?.unsubscribe();
      this.reports = undefined;
    } else if (!this.reports) {
      log.warn(`the bus cannot store reports, so they are heard directly: ${cause}`);
      this.reports = this.connection.subscribe(ALL_REPORTS);
      void this.read(this.reports);
    }
  }

  private async read(reports: Subscription): Promise<void> {
    const { clock, log } = this.options;
    const { prefix, liveWithinMs } = this.marks;
    let lastMarkAt = clock.monotonic();
    for await (const message of reports) {
      if (message.subject === MARK_SUBJECT) {
        if (message.string().startsWith(prefix)) lastMarkAt = Number(message.string().slice(prefix.length));
        continue;
      }
      const replayed = message.headers?.has(REPLAYED_HEADER) || clock.monotonic() - lastMarkAt > liveWithinMs;
      await this.receive({ sender: nodeOfSubject(message.subject), frame: message.data, replayed }).catch(
        (error: unknown) => log.error(`a report could not be handled: ${messageOf(error)}`),
      );
    }
  }
}
