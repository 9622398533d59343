// One request of remote write, and what its answer means.

import { messageOf } from "../../base/errors.ts";
import { httpRequest } from "../../base/http-request.ts";
import { VERSION } from "../../base/package.ts";
import { authorization } from "../../base/secret.ts";
import { oneLine } from "../../base/text.ts";
import { readTypedFile } from "../../base/text-file.ts";
import type { ReceiverSettings } from "./settings.ts";

export type WriteOutcome =
  | { readonly kind: "taken" }
  /** Sending the same again would not help. */
  | { readonly kind: "refused"; readonly status: number; readonly why: string }
  | { readonly kind: "try-again"; readonly why: string; readonly afterMs?: number };

const TIMEOUT_MS = 30_000;
const MAX_CA_BYTES = 1 << 20;

/** Never rejects. Files are read each time, so that a new secret needs no reload. */
export async function postWrite(receiver: ReceiverSettings, body: Buffer): Promise<WriteOutcome> {
  try {
    const headers = {
      "user-agent": `drover/${VERSION}`,
      ...receiver.headers,
      ...authorization(receiver),
      "content-type": "application/x-protobuf",
      "content-encoding": "snappy",
      "x-prometheus-remote-write-version": "0.1.0",
    };
    const ca = receiver.ca_file === undefined ? undefined : readTypedFile(receiver.ca_file, MAX_CA_BYTES);
    const answer = await httpRequest({ url: receiver.url, method: "POST", headers, body, ca, timeoutMs: TIMEOUT_MS });
    const { status } = answer;
    if (status < 300) return { kind: "taken" };
    const why = oneLine(`status ${status} ${answer.body}`, 300);
    if (status < 500 && status !== 429) return { kind: "refused", status, why };
    return { kind: "try-again", why, afterMs: 1000 * Number(answer.headers["retry-after"]) || undefined };
  } catch (error) {
    return { kind: "try-again", why: messageOf(error) };
  }
}
