// What the head asks of a node that has plugins. The dot keeps these names apart from any plugin's.

import * as z from "zod";

/** A request, in Base64 and with its envelope, must fit the bus. */
export const CHUNK_BYTES = 192 * 1024;

const chunk = z.object({
  name: z.string().max(64),
  hash: z.string().max(64),
  /** 0 begins anew. */
  offset: z.number().int().min(0),
  last: z.boolean(),
  base64: z.string().max((CHUNK_BYTES * 4) / 3),
});
export type Chunk = z.infer<typeof chunk>;

/** A piece of the bundle of a version that the node's settings name. The last is answered once its hash is checked. */
export const INSTALL_PLUGIN = { name: "plugins.install", parameters: chunk, result: z.null() };

/** Has the node send the status of its plugins again. */
export const REPORT_PLUGINS = { name: "plugins.report", parameters: z.null(), result: z.null() };
