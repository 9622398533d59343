// The inventory as the pages fetch and search it.

import type { InventoryChange, ValueShare } from "../../src/contracts/inventory.ts";
import { queryString } from "./api.ts";
import { useSite } from "./live.ts";
import { matches } from "./search.ts";
import { useCurrent } from "./use-current.ts";
import type { Resource } from "./use-resource.ts";

/** The head goes through every node for an answer, so a large site is asked less often. Events are followed at once. */
const REFRESH_MS_PER_NODE = 20;
/** Changes that are alike and this close count as one piece of work. */
const SAME_WORK_MS = 3_600_000;

export function useInventory<Body>(path: string, query: Parameters<typeof queryString>[0] = {}): Resource<Body> {
  const everyMs = useSite().nodes.length * REFRESH_MS_PER_NODE;
  return useCurrent<Body>(`/inventory${path}${queryString(query)}`, ["inventory"], everyMs);
}

/** All of a key's values if the search fits the key, else those that it fits. */
export function searchValues(search: string, key: string, values: readonly ValueShare[]): ValueShare[] {
  return values.filter(({ value }) => matches(search, key, value));
}

export type SharedChange = Omit<InventoryChange, "node"> & { nodes: string[] };

/** Takes and gives the newest first. A row has the time of its newest change. */
export function shareChanges(changes: readonly InventoryChange[]): SharedChange[] {
  const rows: SharedChange[] = [];
  const oldestOfKind = new Map<string, SharedChange>();
  for (const { node, ...change } of changes) {
    const kind = JSON.stringify([change.key, change.from, change.to]);
    const row = oldestOfKind.get(kind);
    if (row && Date.parse(row.time) - Date.parse(change.time) <= SAME_WORK_MS && !row.nodes.includes(node)) {
      row.nodes.push(node);
    } else {
      const begun = { ...change, nodes: [node] };
      rows.push(begun);
      oldestOfKind.set(kind, begun);
    }
  }
  return rows;
}
