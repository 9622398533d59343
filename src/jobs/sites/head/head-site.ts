// A site that is reached through the gateway of its head.

import type { IncomingMessage } from "node:http";
import type * as z from "zod";
import type { Clock } from "../../../base/clock.ts";
import { messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { formatSize } from "../../../base/units.ts";
import type { Connection } from "../../../client/connection.ts";
import { converse, errorIn, exchange, UnreachableError, withQuery } from "../../../client/http.ts";
import * as gateway from "../../../contracts/gateway.ts";
import type { SiteEntry } from "../../../contracts/site-list.ts";
import { OwnerCredentials } from "../../../identity/site-credentials.ts";
import { type JobSite, SiteRefused, SiteUnreachable } from "../job-site.ts";
import type { Opener } from "../job-sites.ts";
import { packData } from "./data-stream.ts";
import { packOrders } from "./order-stream.ts";

/** Answers that are given before the gateway does anything. */
const TURNED_AWAY: Readonly<Record<number, SiteRefused["fault"]>> = {
  400: "job",
  401: "owner",
  403: "owner",
  404: "site",
};

/** The `heads` of createJobSites. `home` is the broker's. */
export function headOpener(home: string, clock: Clock): Opener<SiteEntry & { readonly url: string }> {
  const credentials = new OwnerCredentials(home, clock);
  return {
    whyNot: (site, owner) => credentials.whyNone(site, owner),
    open: (site, owner) => headSite(site.name, () => credentials.connection(site, owner)),
  };
}

/** `connect` is asked for each call, since certificates are short-lived. */
export function headSite(name: string, connect: () => Promise<Connection>): JobSite {
  async function call(method: "GET" | "POST", path: string, body?: unknown): Promise<IncomingMessage> {
    const response = await exchange(await connect(), method, `/gateway${path}`, body).catch(throwAsSite);
    if (response.statusCode === 200) return response;
    throw await failureIn(response);
  }
  async function ask<Answer>(path: string, body: unknown, schema: z.ZodType<Answer>): Promise<Answer> {
    const answer = schema.safeParse(parsed(await textOf(await call("POST", path, body))));
    if (answer.success) return answer.data;
    const [issue] = answer.error.issues;
    throw new SiteUnreachable(`the answer of its head is malformed: ${issue?.path.join(".")}: ${issue?.message}`);
  }
  return {
    name,
    submit: async (orders, open) => (await ask("/attempts", packOrders(orders, open), gateway.submitted)).receipts,
    poll: async (attempts) => (attempts.length === 0 ? [] : (await ask("/poll", { attempts }, gateway.polled)).reports),
    revoke: async (ids) => (await ask("/revoke", { ids }, gateway.revoked)).claims,
    async cancel(attempts) {
      if (attempts.length > 0) await ask("/cancel", { attempts }, gateway.nothing);
    },
    readLog: (id, stream, offset) => call("GET", withQuery(`/attempts/${id}/log`, { stream, offset })),
    readOutput: (id, path) => call("GET", withQuery(`/attempts/${id}/output`, { path })),
    readFiles: (files) => call("POST", "/files", { files }),
    data: async (request, contents) => parsed(await textOf(await call("POST", "/data", packData(request, contents)))),
    clean: async (ids) => (ids.length === 0 ? [] : (await ask("/clean", { ids }, gateway.cleaned)).left),
    async relay(signal) {
      const trunk = await converse(await connect(), "/gateway/relay", signal).catch(throwAsSite);
      if (trunk.input.statusCode === 200) return trunk;
      const failure = await failureIn(trunk.input);
      if (trunk.input.statusCode !== 404) throw failure;
      throw new SiteRefused("its head has no relay; is it an older Drover?", "site");
    },
  };
}

function throwAsSite(cause: unknown): never {
  throw cause instanceof UnreachableError ? new SiteUnreachable(cause.message, { cause }) : cause;
}

async function failureIn(response: IncomingMessage): Promise<Error> {
  const status = response.statusCode ?? 0;
  const body = await textOf(response);
  const refusal = status === gateway.REFUSED_STATUS ? gateway.refusal.safeParse(parsed(body)).data : undefined;
  if (refusal) return new SiteRefused(oneLine(refusal.error, 1000), refusal.fault);
  const said = status === 404 ? "it has no gateway; is it an older Drover?" : errorIn(body);
  const message = `its head: ${oneLine(said ?? `it answers with status ${status}`, 1000)}`;
  const fault = TURNED_AWAY[status];
  return fault ? new SiteRefused(message, fault) : new SiteUnreachable(message);
}

async function textOf(response: IncomingMessage): Promise<string> {
  const { answerBytes } = gateway.GATEWAY_LIMITS;
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of response) {
      bytes += chunk.length;
      if (bytes > answerBytes) throw new Error(`it is larger than ${formatSize(answerBytes)}`);
      chunks.push(chunk);
    }
  } catch (cause) {
    throw new SiteUnreachable(`the answer of its head cannot be read: ${messageOf(cause)}`, { cause });
  }
  return Buffer.concat(chunks).toString();
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
