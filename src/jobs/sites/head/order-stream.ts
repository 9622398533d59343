// Attempts on their way to a head: their orders as one line of JSON, then the bytes of their inputs.

import { Readable } from "node:stream";
import { InputError, messageOf } from "../../../base/errors.ts";
import { type AttemptOrder, attemptOrders } from "../../../contracts/attempt.ts";
import { GATEWAY_LIMITS } from "../../../contracts/gateway.ts";
import type { SandboxFile } from "../../../contracts/job-spec.ts";
import { ByteReader } from "../porter/byte-reader.ts";
import { joined, type OpenInput, travellingInputs } from "../travelling-inputs.ts";

export function packOrders(orders: readonly AttemptOrder[], open: OpenInput): Readable {
  async function* bytes(): AsyncGenerator<Buffer> {
    yield Buffer.from(`${JSON.stringify(orders)}\n`);
    yield* joined(travellingInputs(orders), open);
  }
  return Readable.from(bytes(), { objectMode: false });
}

/** Nothing is kept, so the inputs can be opened only once each, in their order. Any may be passed over. */
export async function unpackOrders(body: Readable): Promise<{ orders: readonly AttemptOrder[]; open: OpenInput }> {
  const reader = new ByteReader(body[Symbol.asyncIterator]());
  const orders = await readOrders(reader);
  const unread = travellingInputs(orders).values();
  async function* bytesOf(wanted: SandboxFile): AsyncGenerator<Buffer> {
    for (let next = unread.next(); !next.done; next = unread.next()) {
      const isWanted = next.value.sha256 === wanted.sha256;
      for await (const chunk of reader.bytes(next.value.bytes)) if (isWanted) yield chunk;
      if (isWanted) return;
    }
    throw new Error(`the input ${wanted.path} is opened out of turn`);
  }
  return { orders, open: (input) => Readable.from(bytesOf(input), { objectMode: false }) };
}

async function readOrders(reader: ByteReader): Promise<readonly AttemptOrder[]> {
  let document: unknown;
  try {
    document = JSON.parse((await reader.line(GATEWAY_LIMITS.requestBytes)) ?? "");
  } catch (cause) {
    throw new InputError(`the body must start with a list of orders as one line of JSON: ${messageOf(cause)}`, {
      cause,
    });
  }
  const { data: orders, error } = attemptOrders.safeParse(document);
  if (orders) return orders;
  throw new InputError(`the orders are not valid: ${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
}
