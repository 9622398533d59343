// Calls for verification jobs.

import type { VerificationAnswer, VerificationQuery, VerificationRun } from "../contracts/verification.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

/** Newest first. */
export function verificationRuns(head: Connection, { node, limit }: VerificationQuery): Promise<VerificationRun[]> {
  const query = new URLSearchParams();
  if (node !== undefined) query.set("node", node);
  if (limit !== undefined) query.set("limit", String(limit));
  return request(head, "GET", `/verifications?${query}`);
}

/** Returns once the runs have begun. */
export function startVerifications(head: Connection, nodes: string): Promise<VerificationAnswer[]> {
  return request(head, "POST", "/verifications", { nodes });
}

export function resetVerificationPast(head: Connection, nodes: string): Promise<VerificationAnswer[]> {
  return request(head, "POST", "/verifications/reset", { nodes });
}
