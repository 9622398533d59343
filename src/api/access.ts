// Who is calling: a bearer token, the same in a browser's cookie, or a certificate.
// Signing in and out, and managing tokens.

import { X509Certificate } from "node:crypto";
import { TLSSocket } from "node:tls";
import type { FastifyReply, FastifyRequest } from "fastify";
import * as z from "zod";
import { identityBody, issuedToken, tokenRecord, tokenRequest } from "../contracts/api.ts";
import type { Caller } from "../identity/caller.ts";
import type { People } from "../identity/people.ts";
import { roleAllows, type Tokens } from "../identity/tokens.ts";
import type { Asker } from "../jobs/lifecycle/job-desk.ts";
import type { EventWriter } from "../store/event-writer.ts";
import { type App, HttpError } from "./app.ts";

const TOKEN = /^[\w-]{1,200}$/;
const SESSION_SECONDS = 30 * 86_400;
const LINK_LIFETIME_MS = 12 * 3_600_000;
const empty = z.object({});

// Browsers do not keep cookies apart by port, and two heads may share a host.
const cookieName = (request: FastifyRequest): string => `drover_${request.socket.localPort}`;

function cookieOf(request: FastifyRequest): string | undefined {
  const prefix = `${cookieName(request)}=`;
  const cookies = request.headers.cookie?.split(";").map((cookie) => cookie.trim());
  return cookies?.find((cookie) => cookie.startsWith(prefix))?.slice(prefix.length);
}

function setCookie(reply: FastifyReply, token: string, seconds: number): void {
  const secure = reply.request.protocol === "https" ? "; Secure" : "";
  reply.header(
    "set-cookie",
    `${cookieName(reply.request)}=${token}; Path=/api; Max-Age=${seconds}; HttpOnly; SameSite=Strict${secure}`,
  );
}

/** Without `people`, certificates do not count. */
export function requireRoles(api: App, tokens: Tokens, people?: People): void {
  const identify = async (request: FastifyRequest): Promise<Caller> => {
    const token = tokenOf(request);
    if (token !== undefined) return (await tokens.identify(token)) ?? refuseToken();
    const certificate = certificateOf(request);
    if (!certificate || !people) throw new HttpError(401, "not signed in; give a token, or see `drover login`");
    // This first, since it says best what is wrong. TLS has also checked the purposes and constraints of the chain.
    const caller = await people.ofCertificate(certificate);
    const { authorized, authorizationError } = request.socket as TLSSocket;
    if (!authorized) throw new HttpError(401, `the certificate is not valid for a client: ${authorizationError}`);
    return caller;
  };
  api.decorateRequest("caller");
  api.decorateRequest("isStillSignedIn", async function () {
    return Boolean(await identify(this).catch(() => undefined));
  });
  api.addHook("onRequest", async (request) => {
    const needed = request.routeOptions.config.role ?? "operator";
    if (needed === "anyone") return;
    const caller = await identify(request);
    // Another site's page can make a browser send its cookie or its certificate, but not this header.
    const isChange = !["GET", "HEAD"].includes(request.method);
    if (isChange && bearerOf(request) === undefined && !request.headers["x-drover-request"]) {
      throw new HttpError(403, "a change made with a cookie or a certificate needs the header X-Drover-Request");
    }
    if (!roleAllows(caller.role, needed)) {
      throw new HttpError(403, `this needs the role ${needed}, and ${caller.name} has the role ${caller.role}`);
    }
    request.caller = caller;
  });
}

function bearerOf(request: FastifyRequest): string | undefined {
  return /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
}

function tokenOf(request: FastifyRequest): string | undefined {
  return bearerOf(request) ?? cookieOf(request);
}

function certificateOf({ socket }: FastifyRequest): X509Certificate | undefined {
  const encoded = socket instanceof TLSSocket ? socket.getPeerCertificate()?.raw : undefined;
  return encoded && new X509Certificate(encoded);
}

function refuseToken(): never {
  throw new HttpError(401, "the token is not valid: it is wrong, expired or revoked");
}

/** For a route that needs a role: whose jobs the caller's are. */
export function askerOf({ caller }: FastifyRequest): Asker {
  return { owner: caller.owner, oversees: caller.role === "operator" };
}

/** The link that `drover up` and `drover login` print. It moves the token from the address into a cookie. */
export function linkRoute(app: App, tokens: Tokens): void {
  const schema = { hide: true, querystring: z.object({ token: z.string().max(200).default("") }) };
  app.get("/login", { schema }, async ({ query: { token } }, reply) => {
    if (TOKEN.test(token) && (await tokens.identify(token))) setCookie(reply, token, SESSION_SECONDS);
    return reply.redirect("/", 303);
  });
}

export function sessionRoutes(api: App, tokens: Tokens): void {
  const whoami = { summary: "Who the caller is", response: { 200: identityBody } };
  api.get("/whoami", { config: { role: "viewer" }, schema: whoami }, async ({ caller }) => caller);

  const signIn = {
    summary: "Put a token in a cookie",
    body: z.object({ token: z.string().trim() }),
    response: { 200: identityBody },
  };
  api.post("/session", { config: { role: "anyone" }, schema: signIn }, async ({ body: { token } }, reply) => {
    const identity = TOKEN.test(token) ? await tokens.identify(token) : undefined;
    if (!identity) refuseToken();
    setCookie(reply, token, SESSION_SECONDS);
    return identity;
  });

  const signOut = { summary: "Remove the cookie", response: { 200: empty } };
  api.delete("/session", { config: { role: "anyone" }, schema: signOut }, async (_, reply) => {
    setCookie(reply, "", 0);
    return {};
  });

  const link = { summary: "A token for a browser, with the caller's name and role", response: { 200: issuedToken } };
  api.post("/session/link", { config: { role: "viewer" }, schema: link }, (request) => {
    const token = tokenOf(request);
    const certificate = token === undefined ? certificateOf(request) : undefined;
    if (certificate) return tokens.standIn(request.caller, certificate, LINK_LIFETIME_MS);
    return tokens.derive(token ?? "", LINK_LIFETIME_MS);
  });
}

export function tokenRoutes(api: App, tokens: Tokens, events: EventWriter): void {
  api.get("/tokens", { schema: { summary: "The valid tokens", response: { 200: z.array(tokenRecord) } } }, () =>
    tokens.list(),
  );

  const create = { summary: "Issue a token", body: tokenRequest, response: { 200: issuedToken } };
  api.post("/tokens", { schema: create }, async ({ body, caller }) => {
    const issued = await tokens.issue(body);
    const message = `${caller.name} issued token ${issued.id} to ${issued.name} as ${issued.role}`;
    await events.commit([{ type: "operator.token", severity: "info", actor: caller.name, message }]);
    return issued;
  });

  const revoke = { summary: "Revoke a token", params: z.object({ id: z.string().max(64) }), response: { 200: empty } };
  api.delete("/tokens/:id", { schema: revoke }, async ({ params: { id }, caller }) => {
    if (!(await tokens.revoke(id))) throw new HttpError(404, `there is no token with the id ${id}`);
    await events.commit([
      { type: "operator.token", severity: "info", actor: caller.name, message: `${caller.name} revoked token ${id}` },
    ]);
    return {};
  });
}
