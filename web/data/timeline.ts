// Shortens a list of events in which many nodes have the same happen to them.

import type { EventRecord } from "../../src/contracts/api.ts";

/** The first of its kind, with every node that had one like it. */
export interface GatheredEvent extends EventRecord {
  readonly nodes: string[];
}

/** Nothing is moved past an event of the site, or past another event of its own node, so each story keeps its order. */
export function gatherAlike(events: readonly EventRecord[]): GatheredEvent[] {
  const rows: GatheredEvent[] = [];
  const rowOfKind = new Map<string, number>();
  const lastRowOfNode = new Map<string, number>();
  for (const event of events) {
    const { node, type, severity, message, actor } = event;
    if (node === null) {
      rows.push({ ...event, nodes: [] });
      rowOfKind.clear();
      continue;
    }
    const kind = JSON.stringify([type, severity, message, actor]);
    let row = rowOfKind.get(kind) ?? -1;
    if (row <= (lastRowOfNode.get(node) ?? -1)) row = rows.push({ ...event, nodes: [] }) - 1;
    rows[row]?.nodes.push(node);
    rowOfKind.set(kind, row);
    lastRowOfNode.set(node, row);
  }
  return rows;
}
