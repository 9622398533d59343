// One HTTP request to another program, with a deadline and a bound on the answer. Redirects are not followed.

import type { IncomingHttpHeaders } from "node:http";
import { DroverError, messageOf } from "./errors.ts";
import { formatDuration, formatSize } from "./units.ts";

export interface HttpRequest {
  readonly url: string | URL;
  readonly method?: "GET" | "POST" | "DELETE";
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  /** For the whole exchange. */
  readonly timeoutMs: number;
  /** Gives the exchange up sooner. */
  readonly signal?: AbortSignal;
  /** Default 4 MiB. */
  readonly maxBytes?: number;
  /** The authority to trust, in PEM. Default: the system's. */
  readonly ca?: string;
  /** The certificate to show, and its key, in PEM. */
  readonly cert?: string;
  readonly key?: string;
  /** Accept any certificate. */
  readonly insecure?: boolean;
}

export interface HttpAnswer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

/** Rejects only if there is no whole answer. The error names the host alone, since a path may be a secret. */
export async function httpRequest(request: HttpRequest): Promise<HttpAnswer> {
  const { method = "GET", headers, body, timeoutMs, maxBytes = 4 << 20, ca, cert, key, insecure } = request;
  const url = new URL(request.url);
  const client = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const deadline = AbortSignal.timeout(timeoutMs);
  const signal = request.signal ? AbortSignal.any([deadline, request.signal]) : deadline;
  try {
    return await new Promise<HttpAnswer>((resolve, reject) => {
      const options = { method, headers, signal, ca, cert, key, rejectUnauthorized: !insecure, agent: false };
      const outgoing = client.request(url, options, (response) => {
        const chunks: Buffer[] = [];
        let bytes = 0;
        response.on("data", (chunk: Buffer) => {
          chunks.push(chunk);
          bytes += chunk.length;
          if (bytes > maxBytes) response.destroy(new Error(`the answer is larger than ${formatSize(maxBytes)}`));
        });
        response.on("error", reject).on("end", () => {
          resolve({
            status: response.statusCode ?? 0,
            headers: response.headers,
            body: Buffer.concat(chunks).toString(),
          });
        });
      });
      outgoing.on("error", reject).end(body);
    });
  } catch (cause) {
    const why = deadline.aborted ? `no answer within ${formatDuration(timeoutMs)}` : messageOf(cause);
    throw new DroverError(`${url.host}: ${why}`, { cause });
  }
}
