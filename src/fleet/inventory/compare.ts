// Sets nodes' inventories side by side: who has which value, and who differs from the rest.

import { compareNodeNames, compressOrdered } from "../../base/hostlist.ts";
import type { GroupDiff, ValueShare } from "../../contracts/inventory.ts";
import type { KeyTest } from "./keys.ts";
import { type InventoryRecord, isUnasked, isUnread, READING } from "./record.ts";

interface Tally {
  readonly source: string;
  readonly nodesByValue: Map<string | null, string[]>;
  count: number;
}

/** For each key, in their order, the values with the commonest first. `records` are in the order of their names. */
export function sharesOf(records: readonly InventoryRecord[], isWanted: KeyTest): [string, ValueShare[]][] {
  // Most keys split the nodes in the same way, and folding ten thousand names takes a while.
  const hostlists = new Map<string, string>();
  const shareOf = ([value, names]: [string | null, string[]]): ValueShare => {
    const listed = names.join();
    const nodes = names.length === 1 ? listed : (hostlists.get(listed) ?? compressOrdered(names));
    hostlists.set(listed, nodes);
    return { value, count: names.length, nodes };
  };
  return [...tally(records, isWanted)]
    .sort(([a], [b]) => compareNodeNames(a, b))
    .map(([key, { nodesByValue }]) => [key, [...nodesByValue].map(shareOf).sort((a, b) => b.count - a.count)]);
}

export function differencesAmong(records: readonly InventoryRecord[], isWanted: KeyTest): GroupDiff["differences"] {
  return sharesOf(records, isWanted).flatMap(([key, shares]): GroupDiff["differences"] => {
    const [first, second] = shares;
    if (first === undefined || second === undefined) return [];
    if (first.count === second.count) return [{ key, tie: true, majority: null, others: shares }];
    return [{ key, tie: false, majority: first, others: shares.slice(1) }];
  });
}

function tally(records: readonly InventoryRecord[], isWanted: KeyTest): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  const add = (to: Tally, value: string | null, node: string): void => {
    const nodes = to.nodesByValue.get(value);
    if (nodes) nodes.push(node);
    else to.nodesByValue.set(value, [node]);
    to.count += 1;
  };
  for (const { node, parts } of records) {
    for (const [source, { values }] of Object.entries(parts)) {
      for (const key of Object.keys(values)) {
        let ofKey = tallies.get(key);
        if (ofKey === undefined) {
          if (!isWanted(key)) continue;
          ofKey = { source, nodesByValue: new Map(), count: 0 };
          tallies.set(key, ofKey);
        }
        add(ofKey, values[key] ?? null, node);
      }
    }
  }
  for (const [key, ofKey] of tallies) {
    if (ofKey.count === records.length) continue;
    for (const record of records) if (lacks(record, ofKey.source, key)) add(ofKey, null, record.node);
  }
  return tallies;
}

/** A node that has not said, or could not tell, does not lack it. */
function lacks({ parts, latest }: InventoryRecord, source: string, key: string): boolean {
  const part = parts[source];
  if (part === undefined || key in part.values) return false;
  return source !== READING || !(latest?.settling || isUnread(latest, key) || isUnasked(latest, key));
}
