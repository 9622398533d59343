// The head's HTTP server: the API under /api/v1, and the dashboard's files.

import { existsSync } from "node:fs";
import fastifyStatic from "@fastify/static";
import fastifySwagger from "@fastify/swagger";
import Fastify, { type FastifyError, type FastifyReply } from "fastify";
import {
  jsonSchemaTransform,
  serializerCompiler,
  validatorCompiler,
  type ZodTypeProvider,
} from "fastify-type-provider-zod";
import { DroverError, InputError, NotFoundError } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { packagePath, VERSION } from "../base/package.ts";
import { NotAdmitted } from "../identity/caller.ts";
import type { People } from "../identity/people.ts";
import type { Tokens } from "../identity/tokens.ts";
import { linkRoute, requireRoles, sessionRoutes, tokenRoutes } from "./access.ts";
import { actionRoutes, type NodeActions } from "./action-routes.ts";
import type { App } from "./app.ts";
import { type Admit, joinRoute } from "./join-route.ts";
import { receiveBodies } from "./request-bodies.ts";
import { siteRoutes } from "./site-routes.ts";
import type { SiteView } from "./site-view.ts";
import { streamRoute } from "./stream-route.ts";
import { routeUpgrades } from "./upgrades.ts";

export interface ServerOptions {
  readonly view: SiteView;
  readonly actions: NodeActions;
  readonly moreRoutes: readonly ((api: App) => void)[];
  readonly tokens: Tokens;
  readonly people: People;
  /** Undefined where no agent can connect from elsewhere. */
  readonly admit: Admit | undefined;
  /** In PEM. Undefined for plain HTTP, which is for loopback only. */
  readonly tls: { readonly cert: string; readonly key: string } | undefined;
  readonly log: Log;
}

const MAX_BODY_BYTES = 256 * 1024;
const HEADERS = {
  "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

/** With the limits, headers and errors of every Drover server, and no routes. */
export function bareServer(tls: ServerOptions["tls"], log: Log): App {
  const options = {
    bodyLimit: MAX_BODY_BYTES,
    forceCloseConnections: true,
    routerOptions: { maxParamLength: 200 },
    // Where Prometheus looks unless it is told otherwise.
    rewriteUrl: ({ url = "/" }: { url?: string }) => (/^\/metrics(\?|$)/.test(url) ? `/api/v1${url}` : url),
  };
  // A certificate is judged with each request, where a refusal can say why.
  const https = tls ? { ...tls, requestCert: true, rejectUnauthorized: false } : null;
  const app = Fastify({ ...options, https }).withTypeProvider<ZodTypeProvider>() as unknown as App;
  app.setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler);
  app.addHook("onRequest", async (_, reply) => void reply.headers(HEADERS));
  receiveBodies(app);
  routeUpgrades(app);
  app.setErrorHandler((error: FastifyError, _, reply) => sendError(error, reply, log));
  app.setNotFoundHandler((_, reply) =>
    reply.code(404).send({ error: "there is no such route; see /api/v1/openapi.json" }),
  );
  return app;
}

export async function createServer({
  view,
  actions,
  moreRoutes,
  tokens,
  people,
  admit,
  tls,
  log,
}: ServerOptions): Promise<App> {
  const app = bareServer(tls, log);
  await app.register(fastifySwagger, {
    openapi: {
      info: { title: "Drover", version: VERSION },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
    transform: (route) => {
      const role = route.route.config?.role ?? "operator";
      const access = role === "anyone" ? { security: [] } : { description: `Needs the role ${role}.` };
      return jsonSchemaTransform({ ...route, schema: { ...route.schema, ...access } });
    },
  });
  linkRoute(app, tokens);
  const apiRoutes = async (api: App): Promise<void> => {
    requireRoles(api, tokens, people);
    sessionRoutes(api, tokens);
    tokenRoutes(api, tokens, view.sources.events);
    siteRoutes(api, view);
    actionRoutes(api, view, actions);
    streamRoute(api, view);
    for (const routes of moreRoutes) routes(api);
    if (admit) joinRoute(api, admit, log);
    api.get("/openapi.json", { config: { role: "viewer" }, schema: { summary: "This description" } }, async () =>
      app.swagger(),
    );
  };
  await app.register(apiRoutes, { prefix: "/api/v1" });
  const pages = packagePath("dist", "web");
  if (existsSync(pages)) await app.register(fastifyStatic, { root: pages });
  return app;
}

function sendError(error: FastifyError, reply: FastifyReply, log: Log): FastifyReply {
  if (error instanceof NotAdmitted)
    return reply.code(error.fault === "proof" ? 401 : 403).send({ error: error.message });
  if (error instanceof NotFoundError) return reply.code(404).send({ error: error.message });
  if (error instanceof DroverError)
    return reply.code(error instanceof InputError ? 400 : 503).send({ error: error.message });
  if (error.statusCode !== undefined && error.statusCode < 500)
    return reply.code(error.statusCode).send({ error: error.message });
  log.error(`${reply.request.method} ${reply.request.routeOptions.url} failed: ${error.stack}`);
  return reply.code(500).send({ error: "the head failed; its log says why" });
}
