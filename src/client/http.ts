// Requests to a head. Node's own client, since `fetch` cannot be given a private authority.

import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { codeOf, DroverError, InputError, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Connection } from "./connection.ts";

type Method = "GET" | "POST" | "DELETE";

// Longer than any verification, and than the stream's heartbeat.
const IDLE_TIMEOUT_MS = 150_000;
const CONNECT_TIMEOUT_MS = 10_000;

/** The head could not be reached, or the connection broke. */
export class UnreachableError extends DroverError {}

/** Leaves out what is undefined. */
export function withQuery(path: string, query: object): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
  return `${path}?${search}`;
}

export async function request<Reply>(head: Connection, method: Method, path: string, body?: unknown): Promise<Reply> {
  return await readJson(head, await open(head, method, path, body));
}

export async function readJson<Reply>(head: Connection, response: IncomingMessage): Promise<Reply> {
  try {
    return JSON.parse(await text(response));
  } catch (cause) {
    throw new UnreachableError(`the answer from ${head.url} cannot be read: ${oneLine(messageOf(cause))}`, { cause });
  }
}

/** The response, once it is known to be a success. */
export async function open(head: Connection, method: Method, path: string, body?: unknown): Promise<IncomingMessage> {
  const response = await send(head, method, path, body).catch((cause: unknown) => {
    throw new UnreachableError(`cannot reach the head at ${head.url}: ${explain(cause)}`, { cause });
  });
  const status = response.statusCode ?? 0;
  if (status < 300) return response;
  const cause = oneLine(errorIn(await text(response).catch(() => "")) ?? `${head.url} answered with status ${status}`);
  throw status === 400 || status === 404 ? new InputError(cause) : new DroverError(cause);
}

async function send(head: Connection, method: Method, path: string, body: unknown): Promise<IncomingMessage> {
  const client = head.url.startsWith("https:") ? await import("node:https") : await import("node:http");
  const headers = {
    ...(head.token ? { authorization: `Bearer ${head.token}` } : {}),
    ...(body === undefined ? {} : { "content-type": "application/json" }),
  };
  return await new Promise((resolve, reject) => {
    const options = { method, headers, ca: head.ca, agent: false, timeout: CONNECT_TIMEOUT_MS };
    const outgoing = client.request(`${head.url}/api/v1${path}`, options, resolve);
    // This takes over once the connection is made.
    outgoing.setTimeout(IDLE_TIMEOUT_MS);
    outgoing.on("timeout", () => outgoing.destroy(new Error("it does not answer")));
    outgoing.on("error", reject).end(body === undefined ? undefined : JSON.stringify(body));
  });
}

/** The message in a head's answer of failure. */
export function errorIn(body: string): string | undefined {
  try {
    const { error } = JSON.parse(body);
    return typeof error === "string" ? error : undefined;
  } catch {
    return undefined;
  }
}

function explain(error: unknown): string {
  const code = codeOf(error) ?? "";
  if (code === "ECONNREFUSED") return "nothing is listening there; is it running?";
  if (/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code)) {
    return "its certificate is not from a known authority; give the site's ca.pem with `drover login --ca` or DROVER_CA";
  }
  return messageOf(error);
}
