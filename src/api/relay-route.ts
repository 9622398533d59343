// The gateway's way to a relay: the request's body and the answer's are the two directions of its trunk.

import { Readable } from "node:stream";
import type { FastifyRequest } from "fastify";
import type { Clock, Timer } from "../base/clock.ts";
import { GATEWAY_LIMITS } from "../contracts/gateway.ts";
import { type JobSite, SiteRefused } from "../jobs/sites/job-site.ts";
import { type App, HttpError } from "./app.ts";
import { download } from "./download.ts";

export const RECHECK_MS = 10_000;

export function relayRoute(api: App, siteOf: (request: FastifyRequest) => JobSite, clock: Clock): void {
  /** By account. */
  const running = new Map<string, number>();
  const count = (account: string, step: number): void => {
    const relays = (running.get(account) ?? 0) + step;
    if (relays > 0) running.set(account, relays);
    else running.delete(account);
  };
  const schema = { summary: "Run a relay to the caller's running attempts, for as long as both bodies flow" };
  api.post("/gateway/relay", { config: { role: "user", streamed: true }, schema }, async (request, reply) => {
    const { body } = request;
    if (!(body instanceof Readable)) throw new HttpError(415, "this route takes application/octet-stream");
    if (reply.raw.destroyed) throw new HttpError(400, "the request was given up");
    const account = request.caller.owner.account ?? "";
    if ((running.get(account) ?? 0) >= GATEWAY_LIMITS.relays) {
      throw new HttpError(429, `${account} has ${GATEWAY_LIMITS.relays} relays here already`);
    }
    count(account, 1);
    const ended = new AbortController();
    const recheck = whileAdmitted(request, clock, () => reply.raw.destroy());
    reply.raw.once("close", () => {
      count(account, -1);
      recheck.cancel();
      ended.abort();
    });
    const site = siteOf(request);
    if (!site.relay) throw new SiteRefused("this site has no relay", "site");
    const trunk = await site.relay(ended.signal);
    body.pipe(trunk.output).on("error", () => reply.raw.destroy());
    return download(reply, "application/octet-stream", trunk.input);
  });
}

/** Other requests are each judged anew, and this one may last for days. */
function whileAdmitted(request: FastifyRequest, clock: Clock, onRefused: () => void): Timer {
  let isCancelled = false;
  const check = async (): Promise<void> => {
    if (!(await request.isStillSignedIn())) onRefused();
    else if (!isCancelled) timer = clock.after(RECHECK_MS, check);
  };
  let timer = clock.after(RECHECK_MS, check);
  return {
    cancel() {
      isCancelled = true;
      timer.cancel();
    },
  };
}
