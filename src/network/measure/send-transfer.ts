// Bandwidth to another head: this one sends, and that one times what arrives, so no buffer here can flatter it.

import { randomBytes } from "node:crypto";
import { type IncomingMessage, request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { Readable } from "node:stream";
import { connect as connectSecurely } from "node:tls";
import { type Clock, withDeadline } from "../../base/clock.ts";
import type { Endpoint } from "../../base/config-values.ts";
import { codeOf, DroverError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { Connection } from "../../client/connection.ts";
import { transferReceipt } from "../../contracts/links.ts";
import type { NetworkSettings } from "../settings.ts";
import { BusyError, causeOf, SetupError } from "./errors.ts";
import { PATIENT } from "./round-trip.ts";

type Bounds = Pick<NetworkSettings, "transfer_size" | "transfer_time" | "timeout">;

interface Answer {
  readonly status: number;
  readonly body: unknown;
}

const BLOCK_BYTES = 256 * 1024;
const MAX_ANSWER_LENGTH = 4096;

/** In bytes a second. `at` is the host and port of `head.url`. A redirect is not followed. */
export async function measureWithTransfer(
  head: Connection,
  at: Endpoint,
  bounds: Bounds,
  clock: Clock,
): Promise<number> {
  const socket = connect({ ...at, ...PATIENT }).on("error", () => {});
  const exchange = send(head, at.host, socket, bounds);
  const answer = await withDeadline(clock, bounds.transfer_time + 2 * bounds.timeout, exchange)
    .catch((cause: unknown) => {
      throw explain(head, cause);
    })
    // After an ordinary close, the kernel would go on sending what it has buffered, into the next test.
    .finally(() => (socket.connecting || socket.destroyed ? socket.destroy() : socket.resetAndDestroy()));
  return rateIn(head, answer);
}

async function send(head: Connection, host: string, socket: Socket, bounds: Bounds): Promise<Answer> {
  const servername = isIP(host) ? undefined : host;
  const stream = head.url.startsWith("https:") ? connectSecurely({ socket, host, servername, ca: head.ca }) : socket;
  const {
    pathname,
    search,
    host: authority,
  } = new URL(`/api/v1/network/transfer?ms=${bounds.transfer_time}`, head.url);
  const headers = {
    ...(head.token === undefined ? {} : { authorization: `Bearer ${head.token}` }),
    host: authority,
    "content-type": "application/octet-stream",
    "content-length": bounds.transfer_size,
    // A head that hung up with data unread would reset the connection, and its answer could be lost.
    connection: "keep-alive",
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const options = { method: "POST", path: pathname + search, headers, createConnection: () => stream };
    Readable.from(noise(bounds.transfer_size)).pipe(request(options, resolve).on("error", reject));
  });
  return { status: response.statusCode ?? 0, body: await readJson(response) };
}

function* noise(bytes: number): Generator<Buffer> {
  const block = randomBytes(BLOCK_BYTES);
  for (let left = bytes; left > 0; left -= BLOCK_BYTES) yield block.subarray(0, left);
}

async function readJson(response: IncomingMessage): Promise<unknown> {
  let text = "";
  try {
    for await (const piece of response.setEncoding("utf8")) {
      text += piece;
      if (text.length > MAX_ANSWER_LENGTH) return undefined;
    }
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function explain({ url }: Connection, cause: unknown): Error {
  const code = codeOf(cause) ?? "";
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") {
    return new SetupError(
      `the certificate of ${url} is for another name; use the address given to its \`drover init\``,
    );
  }
  if (/CERT|UNABLE_TO_/.test(code)) {
    return new SetupError(`the certificate of ${url} is not trusted (${causeOf(cause)}); see the site's ca_file`);
  }
  if (/^(ERR_SSL_WRONG_VERSION|EPROTO|HPE_)/.test(code)) return new SetupError(`${url} does not answer as a head does`);
  return new DroverError(`the transfer to ${url} failed: ${causeOf(cause)}`, { cause });
}

function rateIn({ url, token }: Connection, { status, body }: Answer): number {
  const receipt = status === 200 ? transferReceipt.safeParse(body).data : undefined;
  if (receipt?.bytesPerSecond) return receipt.bytesPerSecond;
  if (receipt) throw new DroverError(`the transfer to ${url} stalled after ${receipt.bytes} bytes`);
  if (status === 401) {
    const fault = token === undefined ? "needs a token" : "refuses the token as wrong, expired or revoked";
    throw new SetupError(`${url} ${fault}; see the site's token_file`);
  }
  const said = typeof body === "object" && body !== null && "error" in body ? oneLine(String(body.error), 200) : "";
  if (status === 429) throw new BusyError(`${url}: ${said || "it is busy"}`);
  const hint = status >= 300 && status < 400 ? "redirects are not followed" : said || "is it a head?";
  throw new SetupError(`${url} answered the transfer with status ${status}: ${hint}`);
}
