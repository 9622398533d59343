// The inventory as the API shows it. A key is dotted, such as `bios.version` or `nic.eth0.driver`; values are text.

import * as z from "zod";

const hostlist = z.string().max(100_000);
/** Keys separated by commas. Each covers those below it, and `*` stands for any text: `bios,nic.*.firmware`. */
const keyPatterns = z.string().max(1000);

export const inventoryQuery = z.object({ node: hostlist.optional(), key: keyPatterns.optional() });
export type InventoryQuery = z.infer<typeof inventoryQuery>;

/** The nodes that have one value. `value` is null for those that lack the key. */
const valueShare = z.object({ value: z.string().nullable(), count: z.number(), nodes: z.string() });
export type ValueShare = z.infer<typeof valueShare>;

export const inventorySummary = z.object({
  /** How many of the nodes asked for have an inventory, and a hostlist of those that have none yet. */
  count: z.number(),
  missing: z.string(),
  /** Keys with a value for each node, such as serials, are here only if the query names keys. Commonest value first. */
  keys: z.array(z.object({ key: z.string(), perNode: z.boolean(), values: z.array(valueShare) })),
});
export type InventorySummary = z.infer<typeof inventorySummary>;

export const nodeInventory = z.object({
  node: z.string(),
  /** `since` is when the head first saw this value. */
  items: z.array(z.object({ key: z.string(), value: z.string(), since: z.string(), perNode: z.boolean() })),
  /** What the latest reading could not tell. Items at or below such a key are the last that were known. */
  unread: z.array(z.object({ key: z.string(), cause: z.string() })),
});
export type NodeInventory = z.infer<typeof nodeInventory>;

export const inventoryHistoryQuery = inventoryQuery.extend({
  since: z.iso.datetime().optional(),
  limit: z.coerce.number().int().min(1).max(100_000).optional(),
});
export type InventoryHistoryQuery = z.infer<typeof inventoryHistoryQuery>;

/** `from` is null for a key that appeared, and `to` for one that went. */
export const inventoryChange = z.object({
  time: z.string(),
  node: z.string(),
  key: z.string(),
  from: z.string().nullable(),
  to: z.string().nullable(),
});
export type InventoryChange = z.infer<typeof inventoryChange>;

export const inventoryDiffQuery = z.object({ group: z.string().max(128).optional(), key: keyPatterns.optional() });
export type InventoryDiffQuery = z.infer<typeof inventoryDiffQuery>;

export const groupDiff = z.object({
  group: z.string(),
  /** Where the group comes from: the `groups` configuration, a partition, or the nodes that are in neither. */
  kind: z.enum(["group", "partition", "site"]),
  /** Those of its nodes that have an inventory. */
  count: z.number(),
  nodes: z.string(),
  /** Empty if they are all alike. In a tie no value is the commonest: `majority` is null, and `others` has them all. */
  differences: z.array(
    z.object({ key: z.string(), tie: z.boolean(), majority: valueShare.nullable(), others: z.array(valueShare) }),
  ),
});
export type GroupDiff = z.infer<typeof groupDiff>;

export const inventoryRefreshRequest = z.object({ nodes: hostlist });
export const inventoryRefreshAnswer = z.object({ node: z.string(), ok: z.boolean(), message: z.string() });
export type InventoryRefreshAnswer = z.infer<typeof inventoryRefreshAnswer>;
