// Answers with a stream that a porter or an open file is behind.

import type { Readable } from "node:stream";
import type { FastifyReply } from "fastify";

export function download(reply: FastifyReply, type: string, content: Readable): FastifyReply {
  // Or it would wait for ever for a reader that has gone.
  if (reply.raw.destroyed) content.destroy();
  return reply.type(type).send(content);
}
