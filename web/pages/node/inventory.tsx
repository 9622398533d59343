// A node's inventory, with what differs from its group first.

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { expandHostlist } from "../../../src/base/hostlist.ts";
import type { NodeDetail } from "../../../src/contracts/api.ts";
import type { GroupDiff, NodeInventory as Inventory } from "../../../src/contracts/inventory.ts";
import { Dotted } from "../../components/dotted.tsx";
import { SearchField } from "../../components/fields.tsx";
import { Fetching, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { queryString } from "../../data/api.ts";
import { useInventory } from "../../data/inventory.ts";
import { matches } from "../../data/search.ts";
import { nameOfGroup } from "../inventory/differences.tsx";
import { Value } from "../inventory/shares.tsx";

export function NodeInventory({ node: { name } }: { node: NodeDetail }): VNode | null {
  const fetched = useInventory<Inventory[]>("/nodes", { node: name });
  const groups = useInventory<GroupDiff[]>("/diff").body;
  const oddities = useMemo(() => odditiesOf(name, groups ?? []), [name, groups]);
  const [search, setSearch] = useState("");
  const { items = [], unread = [] } = fetched.body?.[0] ?? {};
  if (items.length === 0 && unread.length === 0 && !fetched.error) return null;

  const values = new Map(items.map(({ key, value }) => [key, value]));
  const keys = [...new Set([...oddities.keys(), ...values.keys()])];
  const found = keys.filter((key) => matches(search, key, values.get(key) ?? null));
  const tools = (
    <>
      <a href={`#/inventory${queryString({ node: name })}`}>Its history</a>
      <SearchField
        label="Search the inventory"
        hint={`Search ${keys.length} keys`}
        value={search}
        onInput={setSearch}
      />
    </>
  );
  return (
    <Panel title="Inventory" tools={tools}>
      <Fetching of={fetched} />
      {search && found.length === 0 && <Placeholder>Nothing matches.</Placeholder>}
      {found.length > 0 && (
        <Table columns={["Key", "Value"]}>
          {found.map((key) => (
            <tr key={key}>
              <td class="wraps">
                <Dotted name={key} />
              </td>
              <td class="wraps">
                <Value value={values.get(key) ?? null} />
                {oddities.has(key) && <p class="oddity">{oddities.get(key)}</p>}
              </td>
            </tr>
          ))}
        </Table>
      )}
      {unread.map(({ key, cause }) => (
        <p key={key} class="footnote">
          <code>{key}</code> could not be read, and is as last known: {cause}
        </p>
      ))}
    </Panel>
  );
}

/** For each key in which the node is not like most of a group: what they have. */
function odditiesOf(node: string, groups: readonly GroupDiff[]): Map<string, string> {
  const oddities = new Map<string, string>();
  for (const group of groups) {
    for (const { key, majority, others } of group.differences) {
      if (!majority || !others.some(({ nodes }) => expandHostlist(nodes).includes(node))) continue;
      oddities.set(key, `Usual for ${nameOfGroup(group)}: ${majority.value ?? "absent"}`);
    }
  }
  return oddities;
}
