// How a person gets a certificate from their own site's head: POST /api/v1/login.

import * as z from "zod";

export const loginRequest = z.object({
  publicKey: z.string().max(1000).describe("P-256, in PEM"),
  proof: z.string().max(4000).describe("The person's MUNGE credential for the key"),
});
export type LoginRequest = z.infer<typeof loginRequest>;

export const loginReply = z.object({ certificate: z.string() });
export type LoginReply = z.infer<typeof loginReply>;

/** What the credential must hold, so that one made for another purpose or key is useless. */
export function loginClaim(publicKey: string): string {
  return `drover login\n${publicKey}`;
}
