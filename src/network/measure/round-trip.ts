// Round-trip time without privilege: how long TCP's handshake takes. The peer's kernel answers it, however busy its head.

import { once } from "node:events";
import { connect } from "node:net";
import { type Clock, sleep, withDeadline } from "../../base/clock.ts";
import { type Endpoint, formatEndpoint } from "../../base/config-values.ts";
import { DroverError } from "../../base/errors.ts";
import { causeOf } from "./errors.ts";

export interface RoundTrip {
  readonly seconds: number;
  /** The one of the host's addresses that answered. */
  readonly address: string;
}

const REPEATS = 3;
// iperf3's server closes its port for a moment after each connection.
const PAUSE_MS = 50;
/** Node's own 250 ms would give up on an address on the far side of the world. */
export const PATIENT = { autoSelectFamilyAttemptTimeout: 1500 };

/** The least of several, since queues and a busy head only ever add. Only the first has to look the name up. */
export async function measureRoundTrip(peer: Endpoint, timeoutMs: number, clock: Clock): Promise<RoundTrip> {
  let best = await handshake(peer, timeoutMs, clock).catch((cause: unknown) => {
    throw new DroverError(`${formatEndpoint(peer)}: ${causeOf(cause)}`, { cause });
  });
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const next = await handshake({ host: best.address, port: peer.port }, timeoutMs, clock).catch(() => undefined);
    if (next && next.seconds < best.seconds) best = next;
  }
  return best;
}

async function handshake({ host, port }: Endpoint, timeoutMs: number, clock: Clock): Promise<RoundTrip> {
  const began = clock.monotonic();
  const socket = connect({ host, port, ...PATIENT });
  try {
    await withDeadline(clock, timeoutMs, once(socket, "connect"));
    return { seconds: (clock.monotonic() - began) / 1000, address: socket.remoteAddress ?? host };
  } finally {
    socket.destroy();
    await sleep(clock, PAUSE_MS);
  }
}
