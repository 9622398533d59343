// The live messages that a head hands out, to be replayed on the test stand.

import * as z from "zod";

/** A reader's token is looked at once, so it may not stay for good. */
export const LONGEST_RECORDING_MS = 86_400_000;

export const messageQuery = z.object({
  node: z.string().max(10_000).optional().describe("A hostlist: only what these nodes send, or the head says of them"),
  type: z.string().max(100).optional().describe("Only this type and those below it"),
});
export type MessageQuery = z.infer<typeof messageQuery>;

/** One line of a recording. */
export interface RecordedMessage {
  /** In ISO 8601, by the sender's clock. */
  readonly time: string;
  readonly sender: string;
  readonly type: string;
  readonly payload: unknown;
}
