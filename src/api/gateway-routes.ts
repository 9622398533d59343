// The gateway: other brokers' attempts at this site. All is done as the caller's account, which sees no other's.

import { Readable } from "node:stream";
import type { FastifyReply, FastifyRequest } from "fastify";
import type { Clock } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import type { Owner } from "../contracts/broker.ts";
import * as gateway from "../contracts/gateway.ts";
import { askData } from "../jobs/data/ask-data.ts";
import { unpackData } from "../jobs/sites/head/data-stream.ts";
import { unpackOrders } from "../jobs/sites/head/order-stream.ts";
import { type JobSite, SiteRefused } from "../jobs/sites/job-site.ts";
import { type App, HttpError } from "./app.ts";
import { CallQueue, PORTER_CALLS } from "./call-queue.ts";
import { download } from "./download.ts";
import { relayRoute } from "./relay-route.ts";

const USER = { role: "user" } as const;
const BULK = { config: USER, bodyLimit: gateway.GATEWAY_LIMITS.requestBytes };

export function gatewayRoutes(api: App, siteOf: (owner: Owner) => JobSite, log: Log, clock: Clock): void {
  const queue = new CallQueue(PORTER_CALLS);
  const site = ({ caller }: FastifyRequest): JobSite => siteOf(caller.owner);
  // A scope of its own, for its own kind of error.
  api.register(async (scope: App) => {
    scope.setErrorHandler((error, _, reply) => {
      if (!(error instanceof SiteRefused)) throw error;
      return reply.code(gateway.REFUSED_STATUS).send({ error: error.message, fault: error.fault });
    });
    // Before the queue is hooked in, where it would keep a place for good.
    relayRoute(scope, site, clock);
    scope.addHook("onRoute", (route) => {
      const { handler } = route;
      route.handler = function (request, reply) {
        return queue.run(request.caller.owner.account ?? "", reply.raw, async () => handler.call(this, request, reply));
      };
    });
    submitRoute(scope, site, log);
    stateRoutes(scope, site);
    fileRoutes(scope, site);
    dataRoute(scope, site);
  });
}

type SiteOfCaller = (request: FastifyRequest) => JobSite;

function submitRoute(api: App, site: SiteOfCaller, log: Log): void {
  const schema = {
    summary: "Submit attempts: their orders as a line of JSON, then the bytes of their inputs",
    response: { 200: gateway.submitted },
  };
  api.post("/gateway/attempts", { config: { ...USER, streamed: true }, schema }, async (request) => {
    const { body, caller, ip } = request;
    if (!(body instanceof Readable)) throw new HttpError(415, "this route takes application/octet-stream");
    try {
      const { orders, open } = await unpackOrders(body);
      const receipts = await site(request).submit(orders, open);
      for (const [index, receipt] of receipts.entries()) {
        if (receipt.kind !== "accepted") continue;
        const job = `job ${receipt.batchId} of ${caller.owner.account}`;
        log.info(`${caller.name} has submitted ${orders[index]?.id} from ${ip}, as ${job}`);
      }
      return { receipts };
    } finally {
      body.destroy();
    }
  });
}

function stateRoutes(api: App, site: SiteOfCaller): void {
  const poll = { summary: "The state of attempts", body: gateway.attemptList, response: { 200: gateway.polled } };
  api.post("/gateway/poll", { ...BULK, schema: poll }, async (request) => ({
    reports: await site(request).poll(request.body.attempts),
  }));

  const revoke = {
    summary: "Take the claims of attempts, unless their runners have them",
    body: gateway.attemptIds,
    response: { 200: gateway.revoked },
  };
  api.post("/gateway/revoke", { ...BULK, schema: revoke }, async (request) => ({
    claims: await site(request).revoke(request.body.ids),
  }));

  const cancel = { summary: "End attempts", body: gateway.attemptList, response: { 200: gateway.nothing } };
  api.post("/gateway/cancel", { ...BULK, schema: cancel }, async (request) => {
    await site(request).cancel(request.body.attempts);
    return {};
  });

  const clean = { summary: "Remove attempts' folders", body: gateway.attemptIds, response: { 200: gateway.cleaned } };
  api.post("/gateway/clean", { ...BULK, schema: clean }, async (request) => {
    return { left: await site(request).clean(request.body.ids) };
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

  const files = { summary: "Logs and outputs of many attempts, in one stream", body: gateway.fileList };
  api.post("/gateway/files", { ...BULK, schema: files }, async (request, reply) =>
    attach(reply, await site(request).readFiles(request.body.files)),
  );
}

function dataRoute(api: App, site: SiteOfCaller): void {
  const schema = { summary: "Ask about the cache, kept data or a job's start: a line of JSON, then any files' bytes" };
  api.post("/gateway/data", { config: { ...USER, streamed: true }, schema }, async (request) => {
    const { body } = request;
    if (!(body instanceof Readable)) throw new HttpError(415, "this route takes application/octet-stream");
    try {
      const { request: question, contents } = await unpackData(body);
      return await askData(site(request), question, contents);
    } finally {
      body.destroy();
    }
  });
}

function attach(reply: FastifyReply, content: Readable): FastifyReply {
  return download(reply.header("content-disposition", "attachment"), "application/octet-stream", content);
}
