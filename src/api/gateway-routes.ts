// The gateway: other brokers' attempts at this site. All is done as the caller's account, which sees no other's.

import { Readable } from "node:stream";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Log } from "../base/log.ts";
import type { Owner } from "../contracts/broker.ts";
import * as gateway from "../contracts/gateway.ts";
import { unpackOrder } from "../jobs/sites/head/order-stream.ts";
import { type JobSite, SiteRefused } from "../jobs/sites/job-site.ts";
import { type App, HttpError } from "./app.ts";
import { CallQueue, PORTER_CALLS } from "./call-queue.ts";
import { download } from "./download.ts";

const USER = { role: "user" } as const;

export function gatewayRoutes(api: App, siteOf: (owner: Owner) => JobSite, log: Log): void {
  const queue = new CallQueue(PORTER_CALLS);
  // A scope of its own, for its own kind of error.
  api.register(async (scope: App) => {
    scope.addHook("onRoute", (route) => {
      const { handler } = route;
      route.handler = function (request, reply) {
        return queue.run(request.caller.owner.account ?? "", reply.raw, async () => handler.call(this, request, reply));
      };
    });
    scope.setErrorHandler((error, _, reply) => {
      if (!(error instanceof SiteRefused)) throw error;
      return reply.code(gateway.REFUSED_STATUS).send({ error: error.message, fault: error.fault });
    });
    const site = ({ caller }: FastifyRequest): JobSite => siteOf(caller.owner);
    submitRoute(scope, site, log);
    stateRoutes(scope, site);
    fileRoutes(scope, site);
  });
}

type SiteOfCaller = (request: FastifyRequest) => JobSite;

function submitRoute(api: App, site: SiteOfCaller, log: Log): void {
  const schema = {
    summary: "Submit an attempt: its order as a line of JSON, then the bytes of its inputs",
    response: { 200: gateway.accepted },
  };
  api.post("/gateway/attempts", { config: { ...USER, streamed: true }, schema }, async (request) => {
    const { body, caller, ip } = request;
    if (!(body instanceof Readable)) throw new HttpError(415, "this route takes application/octet-stream");
    try {
      const { order, open } = await unpackOrder(body);
      const batchId = await site(request).submit(order, open);
      log.info(`${caller.name} has submitted ${order.id} from ${ip}, as job ${batchId} of ${caller.owner.account}`);
      return { batchId };
    } finally {
      body.destroy();
    }
  });
}

function stateRoutes(api: App, site: SiteOfCaller): void {
  const bulk = { config: USER, bodyLimit: gateway.GATEWAY_LIMITS.requestBytes };
  const poll = { summary: "The state of attempts", body: gateway.attemptList, response: { 200: gateway.polled } };
  api.post("/gateway/poll", { ...bulk, schema: poll }, async (request) => ({
    reports: await site(request).poll(request.body.attempts),
  }));

  const revoke = {
    summary: "Take an attempt's claim, unless its runner has it",
    params: gateway.oneAttempt,
    response: { 200: gateway.revoked },
  };
  api.post("/gateway/attempts/:id/revoke", { config: USER, schema: revoke }, async (request) => ({
    claim: await site(request).revoke(request.params.id),
  }));

  const cancel = { summary: "End attempts", body: gateway.attemptList, response: { 200: gateway.nothing } };
  api.post("/gateway/cancel", { ...bulk, schema: cancel }, async (request) => {
    await site(request).cancel(request.body.attempts);
    return {};
  });

  const clean = { summary: "Remove attempts' folders", body: gateway.attemptIds, response: { 200: gateway.nothing } };
  api.post("/gateway/clean", { ...bulk, schema: clean }, async (request) => {
    await site(request).clean(request.body.ids);
    return {};
  });
}

function fileRoutes(api: App, site: SiteOfCaller): void {
  const options = { config: USER, exposeHeadRoute: false };
  const params = gateway.oneAttempt;
  const log = { summary: "What an attempt has printed so far", params, querystring: gateway.logQuery };
  api.get("/gateway/attempts/:id/log", { ...options, schema: log }, async (request, reply) => {
    const { stream, offset } = request.query;
    return attach(reply, await site(request).readLog(request.params.id, stream, offset));
  });

  const output = { summary: "A file of an attempt's output", params, querystring: gateway.outputQuery };
  api.get("/gateway/attempts/:id/output", { ...options, schema: output }, async (request, reply) =>
    attach(reply, await site(request).readOutput(request.params.id, request.query.path)),
  );
}

function attach(reply: FastifyReply, content: Readable): FastifyReply {
  return download(reply.header("content-disposition", "attachment"), "application/octet-stream", content);
}
