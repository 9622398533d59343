// How a node that booted a shared image gets its certificate: POST /api/v1/join.

import * as z from "zod";
import { NODE_NAME } from "../base/hostlist.ts";

export const JOIN_METHODS = ["munge", "token"] as const;
export type JoinMethod = (typeof JOIN_METHODS)[number];

export const joinRequest = z.object({
  name: z.string().regex(NODE_NAME).describe("The node's name or host name in the batch system"),
  publicKey: z.string().max(1000).describe("P-256, in PEM"),
  method: z.enum(JOIN_METHODS),
  proof: z.string().max(4000).describe("The join token, or root's MUNGE credential for the name and the key"),
});
export type JoinRequest = z.infer<typeof joinRequest>;

export const joinReply = z.object({ node: z.string(), certificate: z.string() });
export type JoinReply = z.infer<typeof joinReply>;

/** What a MUNGE credential must hold, so that one made for another purpose or key is useless. */
export function mungeClaim({ name, publicKey }: Pick<JoinRequest, "name" | "publicKey">): string {
  return `drover join ${name}\n${publicKey}`;
}
