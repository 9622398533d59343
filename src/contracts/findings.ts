// What the head finds out by itself: about a node from outside it, or about the site's other equipment and services.

import * as z from "zod";
import type { MessageType } from "./envelope.ts";
import { checkResult } from "./health.ts";

const findings = z.object({
  /** Absent for something that is no node: a UPS, a storage pool, a mailbox. */
  node: z.string().max(128).optional(),
  /**
   * One run of some checks, passing ones too. Each is debounced by its id, and then counts like a check on the node:
   * `critical` drains it. When the source cannot be read, say `unknown` for its ids, which keeps a fault standing.
   */
  results: z.array(checkResult).max(1000),
  /** A result that is not repeated within this time is withdrawn. */
  validMs: z.number().min(1),
  /** Defaults: 2 and 3. */
  failAfter: z.number().optional(),
  clearAfter: z.number().optional(),
  /** How long bad results must also have lasted. */
  forMs: z.number().optional(),
});
export type Findings = z.infer<typeof findings>;

export const FINDINGS: MessageType<Findings> = { name: "health.findings", schema: findings, headOnly: true };
