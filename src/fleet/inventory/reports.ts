// Answers the questions that people ask of the inventory.

import { InputError } from "../../base/errors.ts";
import { compareNodeNames, compressHostlist, compressOrdered, expandHostlist } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import type * as api from "../../contracts/inventory.ts";
import type { Store } from "../../store/store.ts";
import type { InventoryBook } from "./book.ts";
import { differencesAmong, sharesOf } from "./compare.ts";
import { groupCalled, groupsOf, type Layout } from "./groups.ts";
import { keysNamed, perNodeKeys, splitPatterns } from "./keys.ts";
import type { InventoryRecord } from "./record.ts";
import { findChanges } from "./tables.ts";

export interface ReportSources {
  readonly book: InventoryBook;
  readonly store: Store;
  nodeNames(): ReadonlySet<string>;
  layout(): Layout;
  /** Patterns of more keys that rightly differ between nodes. */
  perNode(): readonly string[];
}

const MAX_NODES = 20_000;
// Each has a hundred items, and the head does nothing else while it writes them out.
const MAX_NODES_IN_FULL = 1000;
const USUAL_HISTORY_LIMIT = 1000;

export class InventoryReports {
  constructor(private readonly sources: ReportSources) {}

  summary({ node, key }: api.InventoryQuery): api.InventorySummary {
    const asked = new Set(node === undefined ? this.sources.nodeNames() : this.nodesIn(node));
    const records = this.known().filter((record) => asked.delete(record.node));
    const isPerNode = perNodeKeys(this.sources.perNode());
    const shares = sharesOf(records, key === undefined ? (name) => !isPerNode(name) : keysNamed(key));
    return {
      count: records.length,
      missing: compressHostlist(asked),
      keys: shares.map(([name, values]) => ({ key: name, perNode: isPerNode(name), values })),
    };
  }

  nodes(query: api.InventoryQuery): api.NodeInventory[] {
    const names = this.nodesIn(query.node);
    if (names.length > MAX_NODES_IN_FULL) throw new InputError(`ask for at most ${MAX_NODES_IN_FULL} nodes at a time`);
    const isWanted = keysNamed(query.key);
    const isPerNode = perNodeKeys(this.sources.perNode());
    const inOrder = new Intl.Collator("en", { numeric: true }).compare;
    return names.map((node) => {
      const record = this.sources.book.get(node);
      const items = Object.values(record?.parts ?? {}).flatMap(({ values, changedAt, firstSeen }) =>
        Object.entries(values)
          .filter(([key]) => isWanted(key))
          .map(([key, value]) => {
            const since = new Date(changedAt[key] ?? firstSeen).toISOString();
            return { key, value, since, perNode: isPerNode(key) };
          }),
      );
      const unread = Object.entries(record?.latest?.unread ?? {}).map(([key, cause]) => ({ key, cause }));
      return { node, items: items.sort((a, b) => inOrder(a.key, b.key)), unread };
    });
  }

  async history({ node, key, since, limit }: api.InventoryHistoryQuery): Promise<api.InventoryChange[]> {
    const changes = await findChanges(this.sources.store, {
      nodes: node === undefined ? undefined : this.nodesIn(node),
      keys: key === undefined ? undefined : splitPatterns(key),
      since: since === undefined ? undefined : Date.parse(since),
      limit: limit ?? USUAL_HISTORY_LIMIT,
    });
    return changes.map(({ time, node, key, from, to }) => ({
      time: new Date(time).toISOString(),
      node,
      key,
      from,
      to,
    }));
  }

  diff(query: api.InventoryDiffQuery): api.GroupDiff[] {
    const { book, layout, perNode } = this.sources;
    const nodes = this.known().map(({ node }) => node);
    const groups = query.group === undefined ? groupsOf(nodes, layout()) : [groupCalled(query.group, nodes, layout())];
    const [isWanted, isPerNode] = [keysNamed(query.key), perNodeKeys(perNode())];
    return groups.map(({ group, kind, members }) => {
      const records = members.flatMap((node) => book.get(node) ?? []);
      const differences = differencesAmong(records, (key) => isWanted(key) && !isPerNode(key));
      return { group, kind, count: members.length, nodes: compressOrdered(members), differences };
    });
  }

  /** Without a hostlist, every node. Throws for a name that the head does not know. */
  nodesIn(hostlist: string | undefined): string[] {
    const names = this.sources.nodeNames();
    if (hostlist === undefined) return [...names].sort(compareNodeNames);
    const asked = expandHostlist(hostlist, MAX_NODES);
    const unknown = asked.filter((node) => !names.has(node));
    if (unknown.length > 0) throw new InputError(`there is no node called ${oneLine(compressHostlist(unknown), 200)}`);
    return asked;
  }

  private known(): InventoryRecord[] {
    return this.sources.book.all().filter(({ parts }) => Object.keys(parts).length > 0);
  }
}
