// The registered message types, with who sends and who takes each.

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { MessageTypeRecord, PluginSummary } from "../../../src/contracts/plugin-api.ts";
import { Dotted } from "../../components/dotted.tsx";
import { SearchField } from "../../components/fields.tsx";
import { Fetching, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { NO_VALUE } from "../../data/format.ts";
import { matches } from "../../data/search.ts";
import type { Resource } from "../../data/use-resource.ts";
import { PluginName } from "./plugin-name.tsx";

interface Props {
  types: Resource<MessageTypeRecord[]>;
  released: readonly PluginSummary[];
}

/** Those of the site's own plugins come first. */
export function MessageTypes({ types, released }: Props): VNode {
  const [search, setSearch] = useState("");
  const found = (types.body ?? [])
    .filter(({ name, producers, consumers }) => matches(search, name, ...producers, ...consumers))
    .sort((a, b) => Number(b.origin === "plugin") - Number(a.origin === "plugin"));
  const list = (names: readonly string[]): ComponentChildren =>
    names.length === 0
      ? NO_VALUE
      : names.map((name, index) => [index > 0 && ", ", <PluginName key={name} name={name} released={released} />]);
  const field = <SearchField label="Search message types" hint="Type or plugin" value={search} onInput={setSearch} />;
  return (
    <Panel title="Message types" tools={field}>
      <Fetching of={types} />
      {types.body && found.length === 0 && <Placeholder>No type matches.</Placeholder>}
      {found.length > 0 && (
        <Table columns={["Type", "Produced by", "Consumed by"]}>
          {found.map(({ name, producers, consumers, inUse }) => (
            <tr key={name}>
              <td class="words">
                <Dotted name={name} />
                {!inUse && <p class="muted">not in use</p>}
              </td>
              <td class="words">{list(producers)}</td>
              <td class="words">{list(consumers)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}
