// What `drover selftest --json` prints on a node, and the head reads.

import * as z from "zod";

const measurement = z.object({
  name: z.string().max(64),
  /** All but the node's health that bears on the figures. Only those of equal setups are compared. */
  setup: z.string().max(1000),
  /** More is better. */
  figures: z.array(z.object({ name: z.string().max(64), value: z.number().min(0), unit: z.string().max(16) })).max(16),
  /** A wrong result, or why the test could not be made. */
  problem: z.string().max(1000).optional(),
  /** Other work took this percentage of a CPU or more throughout, so the figures are too low. */
  disturbed: z.number().optional(),
  /** Why the node has nothing to test. */
  skipped: z.string().max(1000).optional(),
});
export type Measurement = z.infer<typeof measurement>;

export const selftestReport = z.object({
  /** Equal for nodes that are built alike. */
  machine: z.string().max(1000),
  /** Other guests may slow it, unseen. */
  virtual: z.boolean().optional(),
  tests: z.array(measurement).min(1).max(16),
});
export type SelftestReport = z.infer<typeof selftestReport>;
