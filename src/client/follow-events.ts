// Follows a head's events without missing or repeating one, across broken connections and restarts of the head.

import { sleep, systemClock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { EventQuery, EventRecord } from "../contracts/api.ts";
import { Client } from "./client.ts";

const RETRY_MS = 1000;
const PAGE = 1000;

/** Never returns. The stream only says when to ask; the store says what is new. */
export async function followEvents(
  query: EventQuery,
  lastId: number,
  show: (events: readonly EventRecord[]) => void,
  tell: (news: string) => void,
): Promise<never> {
  let after = lastId;
  let lastFault = "";
  for (;;) {
    try {
      // Found anew each time: a restarted head has a new token.
      const client = new Client();
      for await (const message of client.stream()) {
        lastFault = "";
        if (message.name === "nodes" || (message.name === "event" && message.data.id <= after)) continue;
        for (let more = true; more; ) {
          const events = await client.events({ ...query, after, limit: PAGE });
          show(events);
          after = events.at(-1)?.id ?? after;
          more = events.length === PAGE;
        }
      }
    } catch (error) {
      if (messageOf(error) !== lastFault) tell(`Trying again: ${messageOf(error)}`);
      lastFault = messageOf(error);
    }
    await sleep(systemClock, RETRY_MS);
  }
}
