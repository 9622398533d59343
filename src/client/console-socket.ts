// A console's WebSocket, from Node.

import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import WebSocket from "ws";
import { CONSOLE_LIMITS } from "../contracts/console-frames.ts";
import { checkedId } from "./broker.ts";
import type { BrokerSession } from "./broker-session.ts";
import type { Connection } from "./connection.ts";
import type { ConsoleSocket, Dial, SocketEvents } from "./console.ts";
import { refusalOf, UnavailableError, UnreachableError, unreachable } from "./http.ts";

const HANDSHAKE_MS = 10_000;
const GOODBYE_MS = 500;

/** The session finds the broker again after it has restarted. */
export function dialBroker(session: Pick<BrokerSession, "call">, id: string): Dial {
  return async (events, query) => {
    try {
      return await session.call((broker) => openSocket(broker, `${checkedId(id)}/console${query}`, events));
    } catch (error) {
      if (!(error instanceof UnreachableError || error instanceof UnavailableError)) throw error;
      events.onClose(error.message);
      return undefined;
    }
  };
}

function openSocket(broker: Connection, path: string, events: SocketEvents): Promise<ConsoleSocket> {
  const { url, token, ca, cert, key } = broker;
  const socket = new WebSocket(`${url.replace(/^http/, "ws")}/api/v1/broker/jobs/${path}`, {
    ...{ ca, cert, key },
    headers: token ? { authorization: `Bearer ${token}` } : { "x-drover-request": "1" },
    handshakeTimeout: HANDSHAKE_MS,
    maxPayload: CONSOLE_LIMITS.frameBytes,
    perMessageDeflate: false,
  });
  const close = (): void => {
    socket.close();
    setTimeout(() => socket.terminate(), GOODBYE_MS).unref();
  };
  return new Promise((resolve, reject) => {
    socket.on("error", (cause) => reject(unreachable(broker, cause)));
    socket.on("unexpected-response", async (_, response: IncomingMessage) => {
      reject(refusalOf(broker, response.statusCode ?? 0, await text(response).catch(() => "")));
      socket.terminate();
    });
    socket.on("open", () => {
      socket.on("message", (frame: Buffer) => events.onFrame(frame));
      socket.on("close", (_, reason) => events.onClose(reason.toString() || "the connection to the broker broke"));
      resolve({ send: (frame) => socket.send(frame), close });
    });
  });
}
