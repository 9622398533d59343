// The connection from a part to the lead: TLS with a key that only this job's parts have, and no certificates.

import { once } from "node:events";
import { connect, createServer, type Server, type TLSSocket } from "node:tls";
import { DroverError } from "../../base/errors.ts";
import { formatDuration } from "../../base/units.ts";
import { causeOf } from "./reach.ts";

// In TLS 1.3 a server could pass with a certificate in place of the key.
const KEY_ONLY = { ciphers: "ECDHE-PSK-CHACHA20-POLY1305", minVersion: "TLSv1.2", maxVersion: "TLSv1.2" } as const;
const MAX_CONNECTIONS = 1024;

export function leadServer(key: string, timeoutMs: number, take: (socket: TLSSocket) => void): Server {
  const options = { ...KEY_ONLY, handshakeTimeout: timeoutMs, pskCallback: () => Buffer.from(key, "hex") };
  const server = createServer(options, (socket) => take(socket.setNoDelay()));
  server.maxConnections = MAX_CONNECTIONS;
  return server.on("tlsClientError", (_error, socket) => socket.destroy());
}

/** At all its addresses at once. Throws with the cause for each. */
export async function dialLead(
  addresses: readonly string[],
  { port, key }: { port: number; key: string },
  timeoutMs: number,
): Promise<TLSSocket> {
  const signal = AbortSignal.timeout(timeoutMs);
  const pskCallback = () => ({ identity: "drover-span", psk: Buffer.from(key, "hex") });
  const sockets = addresses.map((host) =>
    connect({ ...KEY_ONLY, host, port, pskCallback, checkServerIdentity: () => undefined }).on("error", () => {}),
  );
  const causes: string[] = [];
  const tries = sockets.map(async (socket, index) => {
    try {
      await once(socket, "secureConnect", { signal });
      return socket;
    } catch (error) {
      causes[index] = `${addresses[index]} port ${port}: ${whyNot(error, signal, timeoutMs)}`;
      throw error;
    }
  });
  const first = await Promise.any(tries).catch(() => undefined);
  for (const socket of sockets) if (socket !== first) socket.destroy();
  if (first === undefined) throw new DroverError(causes.join("; "));
  return first.setNoDelay();
}

function whyNot(error: unknown, signal: AbortSignal, timeoutMs: number): string {
  if (signal.aborted) return `no answer within ${formatDuration(timeoutMs)}`;
  return error instanceof Error && "syscall" in error && error.syscall === "connect"
    ? causeOf(error)
    : "what answers there does not have this job's key";
}
