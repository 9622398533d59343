// An attempt on its way to a head: its order as one line of JSON, then the bytes of its inputs.

import { Readable } from "node:stream";
import { InputError, messageOf } from "../../../base/errors.ts";
import { type AttemptOrder, attemptOrder } from "../../../contracts/attempt.ts";
import { GATEWAY_LIMITS } from "../../../contracts/gateway.ts";
import type { SandboxFile } from "../../../contracts/job-spec.ts";
import { ByteReader } from "../porter/byte-reader.ts";
import { joined } from "../porter-site.ts";

type OpenInput = (input: SandboxFile) => Readable;

export function packOrder(order: AttemptOrder, open: OpenInput): Readable {
  async function* bytes(): AsyncGenerator<Buffer> {
    yield Buffer.from(`${JSON.stringify(order)}\n`);
    yield* joined(order.inputs, open);
  }
  return Readable.from(bytes(), { objectMode: false });
}

/** Nothing is kept, so the inputs can be opened only once each, in their order. Any may be passed over. */
export async function unpackOrder(body: Readable): Promise<{ order: AttemptOrder; open: OpenInput }> {
  const reader = new ByteReader(body[Symbol.asyncIterator]());
  const order = await readOrder(reader);
  const unread = order.inputs.values();
  async function* bytesOf(wanted: SandboxFile): AsyncGenerator<Buffer> {
    for (let next = unread.next(); !next.done; next = unread.next()) {
      const isWanted = next.value.path === wanted.path;
      for await (const chunk of reader.bytes(next.value.bytes)) if (isWanted) yield chunk;
      if (isWanted) return;
    }
    throw new Error(`the input ${wanted.path} is opened out of turn`);
  }
  return { order, open: (input) => Readable.from(bytesOf(input), { objectMode: false }) };
}

async function readOrder(reader: ByteReader): Promise<AttemptOrder> {
  let document: unknown;
  try {
    document = JSON.parse((await reader.line(GATEWAY_LIMITS.requestBytes)) ?? "");
  } catch (cause) {
    throw new InputError(`the body must start with an order as one line of JSON: ${messageOf(cause)}`, { cause });
  }
  const { data: order, error } = attemptOrder.safeParse(document);
  if (order) return order;
  throw new InputError(`the order is not valid: ${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
}
