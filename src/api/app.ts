// What every route file shares.

import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import type { Role } from "../contracts/api.ts";
import type { Caller } from "../identity/caller.ts";

export type App = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

declare module "fastify" {
  interface FastifyContextConfig {
    /** The least role that may use the route. One that names none is for operators. */
    role?: Role | "anyone";
    /** Its body is a Readable of any length, sent as application/octet-stream, and may take any time while it flows. */
    streamed?: boolean;
  }
  interface FastifyRequest {
    /** Set for every route that needs a role. */
    caller: Caller;
    /** For an answer that goes on and on: whether the caller is still admitted. Never rejects. */
    isStillSignedIn(): Promise<boolean>;
  }
}

export class HttpError extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}
