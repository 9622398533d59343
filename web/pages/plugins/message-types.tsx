// The registered message types, with who sends and who takes each.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { MessageTypeRecord } from "../../../src/contracts/plugin-api.ts";
import { Dotted } from "../../components/dotted.tsx";
import { SearchField } from "../../components/fields.tsx";
import { Fetching, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { NO_VALUE } from "../../data/format.ts";
import { PLUGIN_EVENTS } from "../../data/plugins.ts";
import { matches } from "../../data/search.ts";
import { useCurrent } from "../../data/use-current.ts";

export function MessageTypes(): VNode {
  const types = useCurrent<MessageTypeRecord[]>("/message-types", PLUGIN_EVENTS);
  const [search, setSearch] = useState("");
  const found = (types.body ?? [])
    .filter(({ name, producers, consumers }) => matches(search, name, ...producers, ...consumers))
    .sort((a, b) => Number(b.origin === "plugin") - Number(a.origin === "plugin"));
  const field = <SearchField label="Search message types" hint="Type or plugin" value={search} onInput={setSearch} />;
  return (
    <Panel title="Message types" tools={field}>
      <Fetching of={types} />
      {types.body && found.length === 0 && <Placeholder>No type matches.</Placeholder>}
      {found.length > 0 && (
        <Table columns={["Type", "Produced by", "Consumed by"]}>
          {found.map(({ name, origin, producers, consumers, inUse }) => (
            <tr key={name}>
              <td class="wraps">
                <Dotted name={name} />
                {origin === "plugin" && <span class="muted aside">the site's</span>}
                {!inUse && <span class="muted aside">not in use</span>}
              </td>
              <td class="words">{producers.join(", ") || NO_VALUE}</td>
              <td class="words">{consumers.join(", ") || NO_VALUE}</td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}
