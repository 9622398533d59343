// What a plugin says of itself: its messages, its pace and its parameters.

import type { VNode } from "preact";
import { inFlowStyle } from "../../../src/base/flow-style.ts";
import { formatDuration, formatSize } from "../../../src/base/units.ts";
import type { PluginDetail } from "../../../src/contracts/plugin-api.ts";
import type { Parameter, PluginDescription } from "../../../src/contracts/plugin-protocol.ts";
import { Item, Panel } from "../../components/panel.tsx";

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
        <div class="keyed">
          <h3>Parameters and their defaults</h3>
          <ul class="rows">
            {parameters.map(([name, parameter]) => (
              <li key={name} class="keyed-row">
                <span>
                  <code>{name}</code>
                  <span class="muted aside">{parameter.type}</span>
                </span>
                <div>
                  {defaultOf(parameter)}
                  <p class="muted">{parameter.help}</p>
                </div>
              </li>
            ))}
          </ul>
        </div>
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
  return `every ${every === undefined ? "round" : formatDuration(every * 1000)}, unless configured`;
}

function defaultOf({ type, secret, default: value }: Parameter): VNode | string {
  if (secret) return <i>secret</i>;
  if (value === undefined) return <i>must be set</i>;
  if (value === "") return <i>empty</i>;
  if (typeof value === "number" && type === "size") return formatSize(value);
  if (typeof value === "number" && type === "duration") return formatDuration(value * 1000);
  return inFlowStyle(value);
}
