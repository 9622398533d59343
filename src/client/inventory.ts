// Calls for the inventory.

import type * as api from "../contracts/inventory.ts";
import type { Connection } from "./connection.ts";
import { request } from "./http.ts";

function get<Reply>(head: Connection, path: string, query: object): Promise<Reply> {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, String(value));
  return request(head, "GET", `${path}?${search}`);
}

export function inventorySummary(head: Connection, query: api.InventoryQuery): Promise<api.InventorySummary> {
  return get(head, "/inventory", query);
}

export function nodeInventories(head: Connection, query: api.InventoryQuery): Promise<api.NodeInventory[]> {
  return get(head, "/inventory/nodes", query);
}

/** Newest first. */
export function inventoryHistory(head: Connection, query: api.InventoryHistoryQuery): Promise<api.InventoryChange[]> {
  return get(head, "/inventory/history", query);
}

export function inventoryDiff(head: Connection, query: api.InventoryDiffQuery): Promise<api.GroupDiff[]> {
  return get(head, "/inventory/diff", query);
}

/** Returns once the nodes have been read again. For operators. */
export function refreshInventory(head: Connection, nodes: string): Promise<api.InventoryRefreshAnswer[]> {
  return request(head, "POST", "/inventory/refresh", { nodes });
}
