// How long a request may take to arrive, and bodies that are streamed. Node's own deadline is the same for all routes.

import type { IncomingMessage } from "node:http";
import { finished, PassThrough, type Readable } from "node:stream";
import { type App, HttpError } from "./app.ts";

const ARRIVAL_MS = 30_000;
const STALL_MS = 150_000;

export function receiveBodies(app: App): void {
  const flowing = new WeakSet<IncomingMessage>();
  app.server.headersTimeout = ARRIVAL_MS;
  app.addHook("onRequest", async ({ raw }, reply) => {
    const deadline = setTimeout(() => {
      if (raw.complete) return;
      if (flowing.has(raw) && !reply.sent) deadline.refresh();
      else raw.socket.destroy();
    }, ARRIVAL_MS).unref();
    raw.once("close", () => clearTimeout(deadline));
  });
  // It runs once the caller has been admitted. A pattern, so that a scope can still name the type for a parser of its own.
  app.addContentTypeParser(/^application\/octet-stream/, ({ raw, routeOptions }, _, done) => {
    if (!routeOptions.config.streamed) return done(new HttpError(415, "this route takes JSON"));
    flowing.add(raw);
    raw.socket.setTimeout(STALL_MS);
    done(null, detached(raw));
  });
}

/** A route may destroy this stream and still answer. Destroying the request itself would cut the connection. */
function detached(request: IncomingMessage): Readable {
  const body = new PassThrough();
  // A route that is not reading yet finds the error when it does.
  body.on("error", () => {});
  finished(request, (error) => {
    if (error) body.destroy(new HttpError(400, "the request was cut short"));
  });
  body.once("close", () => request.unpipe(body).resume());
  return request.pipe(body);
}
