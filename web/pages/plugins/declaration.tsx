// What a plugin says of itself: its messages, its pace and its parameters.

import type { VNode } from "preact";
import { inFlowStyle } from "../../../src/base/flow-style.ts";
import { formatDuration, formatSize } from "../../../src/base/units.ts";
import type { PluginDetail } from "../../../src/contracts/plugin-api.ts";
import type { Parameter, PluginDescription } from "../../../src/contracts/plugin-protocol.ts";
import { Item, Panel, Table } from "../../components/panel.tsx";

/** Of the newest version that is assigned, or else the newest. */
export function Declaration({ plugin: { versions, running } }: { plugin: PluginDetail }): VNode | null {
  const shown = versions.find(({ version }) => running.some((standing) => standing.version === version)) ?? versions[0];
  if (!shown) return null;
  const { produces, consumes, deadline } = shown.description;
  const parameters = Object.entries(shown.description.parameters);
  return (
    <Panel title="Declaration" heading={`What version ${shown.version} declares`}>
      <dl class="panel-text declared">
        <Item term="Produces" value={types(produces)} />
        <Item term="Consumes" value={types(consumes)} />
        <Item term="Runs" value={paceOf(shown.description)} />
        <Item term="Deadline" value={deadline === undefined ? null : formatDuration(deadline * 1000)} />
      </dl>
      {parameters.length > 0 && (
        <Table columns={["Parameter", "Default", "Type", "Meaning"]}>
          {parameters.map(([name, parameter]) => (
            <tr key={name}>
              <td>
                <code>{name}</code>
              </td>
              <td class="words">{defaultOf(parameter)}</td>
              <td>{parameter.type}</td>
              <td class="wraps">{parameter.help}</td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}

function types(names: readonly string[]): VNode | null {
  return names.length === 0 ? null : <code>{names.join(", ")}</code>;
}

function paceOf({ kind, periodic, every }: PluginDescription): string {
  if (kind === "effector") return "when it is called for";
  if (!periodic) return "when something happens";
  return every === undefined ? "every round" : `every ${formatDuration(every * 1000)}`;
}

function defaultOf({ type, secret, default: value }: Parameter): VNode | string {
  if (secret) return <span class="muted">secret</span>;
  if (value === undefined) return <span class="muted">must be set</span>;
  if (typeof value === "number" && type === "size") return formatSize(value);
  if (typeof value === "number" && type === "duration") return formatDuration(value * 1000);
  return inFlowStyle(value);
}
