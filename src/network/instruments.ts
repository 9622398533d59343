// The three tests of a link, behind one interface.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Connection } from "../client/connection.ts";
import { peerConnection } from "../client/peer.ts";
import { SetupError } from "./measure/errors.ts";
import { measureWithIperf3 } from "./measure/iperf3.ts";
import { measureRoundTrip, type RoundTrip } from "./measure/round-trip.ts";
import { type Route, traceRoute } from "./measure/route.ts";
import { measureWithTransfer } from "./measure/send-transfer.ts";
import type { HeadEntry, Peer } from "./peers.ts";
import type { NetworkSettings } from "./settings.ts";

export interface Instruments {
  rtt(peer: Peer): Promise<RoundTrip>;
  /** In bytes a second. */
  bandwidth(peer: Peer): Promise<number>;
  route(address: string): Promise<Route>;
}

export function realInstruments(home: string, settings: () => NetworkSettings, clock: Clock): Instruments {
  return {
    rtt: (peer) => measureRoundTrip(peer, settings().timeout, clock),
    route: (address) => traceRoute(address, settings().tracer),
    async bandwidth({ host, port, bandwidthBy: by }) {
      if (by.kind === "iperf3") return await measureWithIperf3({ host, port: by.port }, settings());
      return await measureWithTransfer(connectionTo(home, by.head), { host, port }, settings(), clock);
    },
  };
}

function connectionTo(home: string, head: HeadEntry): Connection {
  let connection: Connection;
  try {
    connection = peerConnection(home, head);
  } catch (cause) {
    throw new SetupError(messageOf(cause), { cause });
  }
  const token = connection.token?.trim();
  if (token === undefined || /^[!-~]+$/.test(token)) return { ...connection, token };
  throw new SetupError(`${head.token_file} does not hold a token`);
}
