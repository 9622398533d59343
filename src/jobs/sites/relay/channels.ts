// The broker's way to its runners: `channels` of the BrokerContext. contracts/relay.ts says how a channel behaves.

import type { Duplex } from "node:stream";
import { DroverError } from "../../../base/errors.ts";
import type { Owner } from "../../../contracts/broker.ts";
import type { Service } from "../../../contracts/relay.ts";

export interface Channels {
  /**
   * Waits until the attempt's runner has dialled in and serves the service, through any loss of the site or its relay.
   * Call it as soon as the attempt has an id, even before it is submitted: the relay then starts meanwhile.
   * Rejects with the signal's reason, or with NoChannel. The signal has no effect on a channel that is open.
   * `onWait` hears why the site's relay cannot be reached for now.
   */
  open(
    site: string,
    owner: Owner,
    attemptId: string,
    service: Service,
    signal: AbortSignal,
    onWait?: (reason: string) => void,
  ): Promise<Duplex>;
}

/** Waiting would not help. The message is for the job's owner. */
export class NoChannel extends DroverError {
  constructor(
    message: string,
    /** over: the attempt has ended, or the broker stops. blocked: its node cannot dial out, or the site has no relay. */
    readonly kind: "over" | "blocked",
  ) {
    super(message);
  }
}
