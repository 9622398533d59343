// Requests to a head. Node's own client, since `fetch` cannot be given a private authority.

import type { ClientRequest, IncomingMessage, OutgoingHttpHeaders, RequestOptions } from "node:http";
import { finished, PassThrough, Readable, type Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { codeOf, DroverError, InputError, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Connection } from "./connection.ts";

type Method = "GET" | "POST" | "PUT" | "DELETE";

// Longer than any verification, and than the stream's heartbeat.
const IDLE_TIMEOUT_MS = 150_000;
const CONNECT_TIMEOUT_MS = 10_000;

/** The head could not be reached, or the connection broke. */
export class UnreachableError extends DroverError {}

/** The head, or a proxy before it, has answered that it cannot do that now. */
export class UnavailableError extends DroverError {}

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

/** The response as a stream, once it is known to be a success. */
export async function open(head: Connection, method: Method, path: string, body?: unknown): Promise<IncomingMessage> {
  const response = await exchange(head, method, path, body);
  const status = response.statusCode ?? 0;
  if (status < 300) return response;
  throw refusalOf(head, status, await text(response).catch(() => ""));
}

export function refusalOf(head: Connection, status: number, body: string): DroverError {
  const cause = oneLine(errorIn(body) ?? `${head.url} answered with status ${status}`);
  if (status > 500) return new UnavailableError(cause);
  return status === 400 || status === 404 ? new InputError(cause) : new DroverError(cause);
}

export function unreachable(head: Connection, cause: unknown): UnreachableError {
  return new UnreachableError(`cannot reach the head at ${head.url}: ${explain(cause)}`, { cause });
}

/**
 * The response, whatever its status. A `body` that is a Readable is streamed as application/octet-stream, and if it
 * fails, that is the error; any other is sent as JSON.
 */
export async function exchange(
  head: Connection,
  method: Method,
  path: string,
  body?: unknown,
): Promise<IncomingMessage> {
  const options = { method, headers: headersFor(head, body) };
  return await send(head, path, options, (outgoing, fail) => {
    if (body instanceof Readable) streamBody(body, outgoing, fail);
    else outgoing.end(body === undefined ? undefined : JSON.stringify(body));
  });
}

/** A POST whose body is written while the response, whatever its status, is read. Destroying either ends both. */
export async function converse(
  head: Connection,
  path: string,
  signal: AbortSignal,
): Promise<{ input: IncomingMessage; output: Writable }> {
  const output = new PassThrough();
  const input = await send(head, path, { method: "POST", headers: headersFor(head, output), signal }, (outgoing) => {
    outgoing.setNoDelay();
    outgoing.flushHeaders();
    outgoing.once("response", (response) => response.once("close", () => outgoing.destroy()));
    output.once("close", () => outgoing.destroy()).pipe(outgoing);
  });
  return { input, output };
}

async function send(
  head: Connection,
  path: string,
  given: Pick<RequestOptions, "method" | "headers" | "signal">,
  writeBody: (outgoing: ClientRequest, fail: (error: unknown) => void) => void,
): Promise<IncomingMessage> {
  const { url, ca, cert, key } = head;
  const client = url.startsWith("https:") ? await import("node:https") : await import("node:http");
  const options = { ...given, ca, cert, key, agent: false, timeout: CONNECT_TIMEOUT_MS };
  return await new Promise((resolve, reject) => {
    const outgoing = client.request(`${url}/api/v1${path}`, options, resolve);
    // This takes over once the connection is made.
    outgoing.setTimeout(IDLE_TIMEOUT_MS);
    outgoing.on("timeout", () => outgoing.destroy(new Error("it does not answer")));
    outgoing.on("error", (cause) => reject(unreachable(head, cause)));
    writeBody(outgoing, reject);
  });
}

function headersFor({ token, cert }: Connection, body: unknown): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  if (token) headers.authorization = `Bearer ${token}`;
  if (cert) headers["x-drover-request"] = "1";
  if (body instanceof Readable) {
    headers["content-type"] = "application/octet-stream";
    // Or a head that refuses the body halfway would close the connection, and its answer be lost.
    headers.connection = "keep-alive";
  } else if (body !== undefined) headers["content-type"] = "application/json";
  return headers;
}

function streamBody(body: Readable, outgoing: ClientRequest, fail: (error: unknown) => void): void {
  finished(body, (error) => {
    if (!error || !body.errored) return;
    fail(error);
    outgoing.destroy();
  });
  outgoing.once("response", (response) => {
    body.unpipe(outgoing);
    response.once("close", () => outgoing.destroy());
  });
  outgoing.once("close", () => body.destroy());
  body.pipe(outgoing);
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
