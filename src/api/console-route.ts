// An interactive job's console, as a WebSocket. docs/console.md has the protocol.

import type { FastifyRequest } from "fastify";
import type { WebSocket, WebSocketServer } from "ws";
import * as z from "zod";
import type { Clock, Timer } from "../base/clock.ts";
import { CONSOLE_LIMITS } from "../contracts/console-frames.ts";
import type { JobDesk } from "../jobs/lifecycle/job-desk.ts";
import { askerOf } from "./access.ts";
import { type App, HttpError } from "./app.ts";
import { restAfterUpgrade } from "./upgrades.ts";

const RECHECK_MS = 10_000;
const POLICY_VIOLATION = 1008;

export function consoleRoute(api: App, desk: () => JobDesk, clock: Clock): void {
  let server: WebSocketServer | undefined;
  api.addHook("preClose", async () => {
    for (const socket of server?.clients ?? []) socket.terminate();
  });
  const schema = {
    summary: "The console of the caller's interactive job, as a WebSocket",
    params: z.object({ id: z.string().max(64) }),
    querystring: z.object({
      attempt: z.coerce.number().int().min(1).optional().describe("The one to go on with. Default: the latest"),
    }),
  };
  const options = { config: { role: "user" }, schema, exposeHeadRoute: false } as const;
  api.get("/broker/jobs/:id/console", options, async (request, reply) => {
    const rest = restAfterUpgrade(request.raw);
    if (rest === undefined) throw new HttpError(426, "this route is a WebSocket; a proxy must pass Upgrade on");
    refuseOtherPages(request);
    const { consoles } = desk();
    const { WebSocketServer, createWebSocketStream } = await import("ws");
    server ??= new WebSocketServer({ noServer: true, maxPayload: CONSOLE_LIMITS.frameBytes });
    reply.hijack();
    server.handleUpgrade(request.raw, request.raw.socket, rest, (socket) => {
      endIfRevoked(socket, request, clock);
      const frames = createWebSocketStream(socket, { readableObjectMode: true });
      void consoles.attach(askerOf(request).owner, request.params.id, frames, request.query.attempt);
    });
  });
}

/** Any page can make a browser open a WebSocket with its cookie or certificate, but cannot add a header to that. */
function refuseOtherPages({ headers }: FastifyRequest): void {
  if (/^Bearer /i.test(headers.authorization ?? "") || headers["x-drover-request"]) return;
  const page = URL.canParse(headers.origin ?? "") ? new URL(headers.origin ?? "").host : undefined;
  if (page && [headers.host, headers["x-forwarded-host"]].includes(page)) return;
  throw new HttpError(403, "with a cookie or a certificate, only the dashboard's own pages may open a console");
}

function endIfRevoked(socket: WebSocket, request: FastifyRequest, clock: Clock): void {
  let timer: Timer;
  const check = async (): Promise<void> => {
    timer = clock.after(RECHECK_MS, () => void check());
    if (await request.isStillSignedIn()) return;
    socket.close(POLICY_VIOLATION, "no longer signed in");
    socket.terminate();
  };
  timer = clock.after(RECHECK_MS, () => void check());
  socket.on("close", () => timer.cancel());
}
