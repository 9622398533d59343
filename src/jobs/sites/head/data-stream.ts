// A question about data on its way to a head: one line of JSON, then the bytes of any files.

import { Readable } from "node:stream";
import { InputError, messageOf } from "../../../base/errors.ts";
import { GATEWAY_LIMITS } from "../../../contracts/gateway.ts";
import { type DataRequest, dataRequest } from "../../../contracts/site-data.ts";
import { ByteReader } from "../porter/byte-reader.ts";

type Contents = () => AsyncIterable<Buffer>;

export function packData(request: DataRequest, contents: Contents | undefined): Readable {
  async function* bytes(): AsyncGenerator<Buffer> {
    yield Buffer.from(`${JSON.stringify(request)}\n`);
    if (contents) yield* contents();
  }
  return Readable.from(bytes(), { objectMode: false });
}

export async function unpackData(body: Readable): Promise<{ request: DataRequest; contents: Contents }> {
  const reader = new ByteReader(body[Symbol.asyncIterator]());
  let document: unknown;
  try {
    document = JSON.parse((await reader.line(GATEWAY_LIMITS.requestBytes)) ?? "");
  } catch (cause) {
    throw new InputError(`the body must start with a request as one line of JSON: ${messageOf(cause)}`, { cause });
  }
  const { data: request, error } = dataRequest.safeParse(document);
  if (!request) {
    throw new InputError(`the request is not valid: ${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
  }
  const files = request.ask === "put" ? request.files : [];
  return { request, contents: () => reader.bytes(files.reduce((sum, { bytes }) => sum + bytes, 0)) };
}
