// The bytes that follow the orders of a submit call.

import type { Readable } from "node:stream";
import { DroverError } from "../../base/errors.ts";
import type { AttemptOrder } from "../../contracts/attempt.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";

export type OpenInput = (input: SandboxFile) => Readable;

/** In the order in which they are sent. What several jobs share, under whatever names, travels once. */
export function travellingInputs(orders: readonly AttemptOrder[]): SandboxFile[] {
  const bySum = new Map<string, SandboxFile>();
  for (const input of orders.flatMap(({ inputs }) => inputs)) {
    if (!bySum.has(input.sha256)) bySum.set(input.sha256, input);
  }
  return [...bySum.values()];
}

/** Nothing stands between two files, so one of another length must not be sent. */
export async function* joined(inputs: readonly SandboxFile[], open: OpenInput): AsyncGenerator<Buffer> {
  for (const input of inputs) {
    let length = 0;
    for await (const chunk of open(input)) {
      const bytes: Buffer = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
      length += bytes.length;
      if (length > input.bytes) break;
      yield bytes;
    }
    if (length !== input.bytes) throw new DroverError(`${input.path} does not have its ${input.bytes} bytes`);
  }
}
