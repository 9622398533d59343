// Calls to a broker that may restart, or be replaced by a head, between two of them or in the middle of one.

import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { DroverError, InputError } from "../base/errors.ts";
import type { Connection } from "./connection.ts";
import { UnavailableError, UnreachableError } from "./http.ts";

const RETRIES = 3;
const SHORTEST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;

/** The work must be safe to do again. */
type Work<T> = (broker: Connection) => Promise<T>;

export class BrokerSession {
  private broker: Connection | undefined;

  constructor(
    private readonly find: (isFirst: boolean) => Promise<Connection>,
    /** Told once in each outage. */
    private readonly onOutage: (cause: string) => void,
  ) {}

  /** Tries again, a few times, if the connection has broken, or the broker or the credentials have changed. */
  async call<T>(work: Work<T>): Promise<T> {
    this.broker ??= await this.find(true);
    for (let retries = 0; ; retries++) {
      const tried: Connection = this.broker;
      try {
        return await work(tried);
      } catch (error) {
        if (!(error instanceof DroverError) || error instanceof InputError || retries === RETRIES) throw error;
        await pause(SHORTEST_PAUSE_MS * 2 ** retries);
        this.broker = await this.find(false);
        const isAnother = !isDeepStrictEqual(this.broker, tried);
        if (!isAnother && !(error instanceof UnreachableError)) throw error;
      }
    }
  }

  /** Sits out an outage of any length. A refusal still ends it. */
  async insist<T>(work: Work<T>): Promise<T> {
    for (let failures = 0; ; failures++) {
      try {
        return await this.call(work);
      } catch (error) {
        if (!(error instanceof UnreachableError || error instanceof UnavailableError)) throw error;
        if (failures === 0) this.onOutage(error.message);
        await pause(Math.min(SHORTEST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS));
      }
    }
  }
}
