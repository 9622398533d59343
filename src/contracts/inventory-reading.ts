// What a node tells the head about its hardware and software, and how the head asks for it.

import * as z from "zod";
import type { MessageType } from "./envelope.ts";
import type { EffectorContract } from "./requests.ts";

export const READING_LIMITS = { keys: 600, unread: 100, keyLength: 160, valueLength: 200 } as const;

/** What the head's configuration adds to the usual reading. Both take `*`. */
export interface InventoryWishes {
  readonly packages: readonly string[];
  /** Folders under which MPI is installed. */
  readonly mpi: readonly string[];
}

export interface InventoryReading {
  readonly values: Record<string, string>;
  /** Causes, by a pattern of the keys that could not be read. Such keys have not gone. */
  readonly unread: Record<string, string>;
  /** Those that were looked for. */
  readonly packages: readonly string[];
  /** The node has only just booted, so what is missing may yet come. */
  readonly settling: boolean;
}

// Lazy, since agents never check what they send.
const reading: z.ZodType<InventoryReading> = z.lazy(() => {
  const key = z.string().max(READING_LIMITS.keyLength);
  const value = z.string().max(READING_LIMITS.valueLength);
  const atMost = (limit: number) => (record: object) => Object.keys(record).length <= limit;
  return z.object({
    values: z.record(key.includes("."), value).refine(atMost(READING_LIMITS.keys)),
    unread: z.record(key, value).refine(atMost(READING_LIMITS.unread)),
    packages: z.array(key).max(200),
    settling: z.boolean(),
  });
});

export const INVENTORY: MessageType<InventoryReading> = { name: "inventory", schema: reading };

export const READ_INVENTORY: EffectorContract<null, InventoryReading> = {
  name: "read-inventory",
  parameters: z.null(),
  result: reading,
};

/** How long an agent waits for a reading. */
export const READING_TIMEOUT_MS = 40_000;
/** For this long after a boot, drivers are still loaded and networks configured. */
export const SETTLING_MS = 300_000;
