// Lets a route answer with a WebSocket. Such a request passes the same hooks as any other, and so the same checks.

import { type IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import type { App } from "./app.ts";

/** What has come on the connection after each such request. */
const upgrading = new WeakMap<IncomingMessage, Buffer>();

export function routeUpgrades(app: App): void {
  app.server.on("upgrade", (request: IncomingMessage, socket: Socket, rest: Buffer) => {
    if (request.method !== "GET" || request.headers.upgrade?.toLowerCase() !== "websocket") {
      socket.unshift(Buffer.concat([withoutUpgrade(request), rest]));
      app.server.emit(socket instanceof TLSSocket ? "secureConnection" : "connection", socket);
      return;
    }
    upgrading.set(request, rest);
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    response.on("finish", () => socket.destroySoon());
    socket.on("error", () => {}).on("drain", () => response.emit("drain"));
    app.routing(request, response);
  });
}

/** Undefined for a request that asks for no WebSocket. */
export function restAfterUpgrade(request: IncomingMessage): Buffer | undefined {
  return upgrading.get(request);
}

/** Some clients offer HTTP/2 with every request. Node then stops reading it, so it is read again without the offer. */
function withoutUpgrade({ method, url, httpVersion, rawHeaders }: IncomingMessage): Buffer {
  const lines = [`${method} ${url} HTTP/${httpVersion}`];
  for (let at = 0; at < rawHeaders.length; at += 2) {
    if (rawHeaders[at]?.toLowerCase() !== "upgrade") lines.push(`${rawHeaders[at]}: ${rawHeaders[at + 1]}`);
  }
  return Buffer.from(`${lines.join("\r\n")}\r\n\r\n`, "latin1");
}
