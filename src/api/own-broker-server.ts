// The HTTP server of a broker that runs without a head: its jobs, for one account.

import * as z from "zod";
import type { Clock } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import { identityBody } from "../contracts/api.ts";
import type { Tokens } from "../identity/tokens.ts";
import { requireRoles } from "./access.ts";
import type { App } from "./app.ts";
import { brokerRoutes, type DeskSource } from "./broker-routes.ts";
import { bareServer } from "./server.ts";

export interface OwnBrokerOptions {
  readonly desk: DeskSource;
  readonly tokens: Tokens;
  readonly clock: Clock;
  readonly log: Log;
  /** Told of each request of the account's. The result is called once that has been answered. */
  onRequest(): () => void;
  /** Called before jobs are placed. What it throws is the answer. */
  beforePlacing(): void;
  stepDown(): void;
}

const PLACING = /^(POST \S+\/(jobs|match)|GET \S+\/(limits|data))$/;

export async function createOwnBrokerServer(options: OwnBrokerOptions): Promise<App> {
  const app = bareServer(undefined, options.log);
  const routes = async (api: App): Promise<void> => {
    requireRoles(api, options.tokens);
    api.addHook("onRequest", async ({ method, routeOptions }, reply) => {
      reply.raw.once("close", options.onRequest());
      if (PLACING.test(`${method} ${routeOptions.url}`)) options.beforePlacing();
    });
    api.get("/whoami", { schema: { response: { 200: identityBody } } }, async ({ caller }) => caller);
    api.post("/broker/step-down", { schema: { response: { 200: z.object({}) } } }, async (_, reply) => {
      reply.raw.once("close", options.stepDown);
      return {};
    });
    brokerRoutes(api, options.desk, options.clock);
  };
  await app.register(routes, { prefix: "/api/v1" });
  return app;
}
