// A node's settings, and where each comes from. For operators, since a check's command line may hold a secret.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { inFlowStyle } from "../../../src/base/flow-style.ts";
import type { NodeDetail } from "../../../src/contracts/api.ts";
import type { ShownSettings } from "../../../src/contracts/settings.ts";
import { Dotted } from "../../components/dotted.tsx";
import { SearchField } from "../../components/fields.tsx";
import { Fetching, Notice, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { Prose } from "../../components/prose.tsx";
import { isOperator, queryString, session } from "../../data/api.ts";
import { useCell } from "../../data/cell.ts";
import { PLUGIN_EVENTS } from "../../data/plugins.ts";
import { matches } from "../../data/search.ts";
import { useCurrent } from "../../data/use-current.ts";

export function NodeSettings({ node }: { node: NodeDetail }): VNode | null {
  return isOperator(useCell(session)) ? <Settings node={node.name} /> : null;
}

const isDefault = (source: string): boolean => /^(plugin's )?default$/.test(source);

function Settings({ node }: { node: string }): VNode {
  const fetched = useCurrent<ShownSettings>(`/settings${queryString({ node })}`, ["head", ...PLUGIN_EVENTS]);
  const [search, setSearch] = useState("");
  const { settings = [], warnings = [], groups = [], file } = fetched.body ?? {};
  const found = settings
    .map(({ key, value, source }) => ({ key, source, text: inFlowStyle(value) }))
    .filter(({ key, source, text }) => matches(search, key, source, text))
    .sort((a, b) => Number(isDefault(a.source)) - Number(isDefault(b.source)));
  const hint = `Search ${settings.length} settings`;
  return (
    <Panel
      title="Settings"
      tools={<SearchField label="Search settings" hint={hint} value={search} onInput={setSearch} />}
    >
      <Fetching of={fetched} />
      {warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          <Prose text={warning} />
        </Notice>
      ))}
      {search && found.length === 0 && <Placeholder>No setting matches.</Placeholder>}
      {found.length > 0 && (
        <Table columns={["Key", "Value", "From"]}>
          {found.map(({ key, source, text }) => (
            <tr key={key}>
              <td class="words">
                <Dotted name={key} />
              </td>
              <td class="wraps">{text}</td>
              <td class={isDefault(source) ? "words muted" : "words"}>{source}</td>
            </tr>
          ))}
        </Table>
      )}
      {fetched.body && (
        <p class="footnote">
          {groups.length > 0 && `Its groups: ${groups.join(", ")}. `}
          {file ? `Settings are changed in ${file} on the head.` : "The head has no configuration file."}
        </p>
      )}
    </Panel>
  );
}
