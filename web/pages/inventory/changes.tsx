// The history of the inventory. Nodes that had the same change at about the same time share a row.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { InventoryChange } from "../../../src/contracts/inventory.ts";
import { Hostlist } from "../../components/hostlist.tsx";
import { Listing, Panel } from "../../components/panel.tsx";
import { Time } from "../../components/time.tsx";
import { formatNumber } from "../../data/format.ts";
import { type SharedChange, shareChanges, useInventory } from "../../data/inventory.ts";
import { matches } from "../../data/search.ts";
import { Value } from "./shares.tsx";

const MAX_CHANGES = 2000;
const FIRST_ROWS = 6;

export function Changes({ search, nodes }: { search: string; nodes?: string }): VNode | null {
  const { body, error } = useInventory<InventoryChange[]>("/history", { node: nodes, limit: MAX_CHANGES });
  const rows = useMemo(() => body && shareChanges(body), [body]);
  const found = rows?.filter(({ key, from, to }) => matches(search, key, from, to));
  const cut = body?.length === MAX_CHANGES;
  if (search && found?.length === 0 && !cut) return null;
  return (
    <Panel title="History">
      <div class="history">
        <Listing
          of={{ body: found, error }}
          first={FIRST_ROWS}
          empty={rows?.length ? "No change matches." : "Nothing has changed yet."}
        >
          {row}
        </Listing>
      </div>
      {cut && (
        <p class="footnote">
          Only the newest {formatNumber(MAX_CHANGES)} changes are here. Name fewer nodes, or use{" "}
          <code>drover inventory history</code>.
        </p>
      )}
    </Panel>
  );
}

function row({ time, nodes, key, from, to }: SharedChange): VNode {
  return (
    <li key={`${time} ${key} ${nodes[0]}`}>
      <Time time={time} />
      <p>
        <Hostlist names={nodes} /> <code class="aside">{key}</code>{" "}
        <span class="change">
          <span class="muted">
            <Value value={from} /> →
          </span>{" "}
          <Value value={to} />
        </span>
      </p>
    </li>
  );
}
