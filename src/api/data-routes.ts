// The caller's data at the broker's sites.

import { GATEWAY_LIMITS } from "../contracts/gateway.ts";
import * as data from "../contracts/site-data.ts";
import type { DataDesk } from "../jobs/data/data-desk.ts";
import { askerOf } from "./access.ts";
import type { App } from "./app.ts";
import { CallQueue, PORTER_CALLS } from "./call-queue.ts";

const USER = { config: { role: "user" }, bodyLimit: GATEWAY_LIMITS.requestBytes } as const;

export function dataRoutes(api: App, desk: () => DataDesk): void {
  const queue = new CallQueue(PORTER_CALLS);
  const list = { summary: "The caller's data at each site", querystring: data.dataQuery };
  api.get(
    "/broker/data",
    { config: USER.config, schema: { ...list, response: { 200: data.dataListing } } },
    (request, reply) => {
      const { owner } = askerOf(request);
      return queue.run(owner.key, reply.raw, () => desk().list(owner, request.query.site));
    },
  );

  const stage = {
    summary: "Put files that have been sent into a site's cache; repeat it until it is done",
    body: data.stageRequest,
    response: { 200: data.stageProgress },
  };
  api.post("/broker/data/stage", { ...USER, schema: stage }, (request, reply) => {
    const { owner } = askerOf(request);
    return queue.run(owner.key, reply.raw, () => desk().stage(owner, request.body));
  });

  const remove = { summary: "Remove data from sites", body: data.removalRequest, response: { 200: data.removals } };
  api.post("/broker/data/remove", { ...USER, schema: remove }, (request, reply) => {
    const { owner } = askerOf(request);
    return queue.run(owner.key, reply.raw, () => desk().remove(owner, request.body));
  });
}
