// What the nodes are made of: who differs from their group, every value with its nodes, and what has changed.

import type { VNode } from "preact";
import type { InventorySummary } from "../../../src/contracts/inventory.ts";
import { Checkbox, SearchField, TextFilter } from "../../components/fields.tsx";
import { Hosts } from "../../components/hostlist.tsx";
import { Listing, PageHead, Panel } from "../../components/panel.tsx";
import { useCell } from "../../data/cell.ts";
import { formatNodeCount } from "../../data/format.ts";
import { searchValues, useInventory } from "../../data/inventory.ts";
import type { Resource } from "../../data/use-resource.ts";
import { changeQuery, place } from "../../frame/location.ts";
import { Changes } from "./changes.tsx";
import { Differences } from "./differences.tsx";
import { Shares } from "./shares.tsx";

export function InventoryPage(): VNode {
  const { find = "", node, own } = useCell(place).query;
  const summary = useInventory<InventorySummary>("", { node, key: own ? "*" : undefined });
  return (
    <>
      <PageHead title="Inventory" about={summary.body && `of ${formatNodeCount(summary.body.count)}`} />
      <div class="tools inventory-filters">
        <SearchField
          label="Search the inventory"
          hint="Search keys and values"
          value={find}
          onInput={(text) => changeQuery({ find: text })}
        />
        <TextFilter label="Nodes" name="node" value={node} example="n[01-16]" />
        <Checkbox
          label="With serials and addresses"
          checked={Boolean(own)}
          onChange={(checked) => changeQuery({ own: checked ? "1" : "" })}
        />
        {(find || node || own) && <a href="#/inventory">Clear filters</a>}
      </div>
      <Differences search={find} nodes={node} />
      <Changes search={find} nodes={node} />
      <Values summary={summary} search={find} />
    </>
  );
}

function Values({ summary: { body, error }, search }: { summary: Resource<InventorySummary>; search: string }): VNode {
  const found = body?.keys
    .map(({ key, values }) => ({ key, values: searchValues(search, key, values) }))
    .filter(({ values }) => values.length > 0);
  const empty = body?.count ? "Nothing matches." : "No inventory has come yet. An agent sends it soon after it starts.";
  return (
    <Panel title="Values">
      <div class="keyed">
        <Listing of={{ body: found, error }} empty={empty}>
          {({ key, values }) => (
            <li key={key} class="keyed-row">
              <code>{key}</code>
              <Shares shares={values} total={body?.count} />
            </li>
          )}
        </Listing>
      </div>
      {body?.missing && (
        <p class="footnote">
          No inventory yet from <Hosts hostlist={body.missing} />.
        </p>
      )}
    </Panel>
  );
}
