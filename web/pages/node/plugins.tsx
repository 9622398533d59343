// The released plugins of one node, and what they cost there.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { NodeDetail } from "../../../src/contracts/api.ts";
import type { PluginSummary } from "../../../src/contracts/plugin-api.ts";
import { Fetching, Panel } from "../../components/panel.tsx";
import { formatCpu, PLUGIN_EVENTS, standingOn } from "../../data/plugins.ts";
import { useCurrent } from "../../data/use-current.ts";
import { pluginLink } from "../../frame/location.ts";
import { AskForSample } from "../plugins/sample.tsx";
import { Reason, StateBadge } from "../plugins/standings.tsx";

export function NodePlugins({ node: { name: node, readings } }: { node: NodeDetail }): VNode | null {
  const plugins = useCurrent<PluginSummary[]>("/plugins", PLUGIN_EVENTS);
  const here = useMemo(() => assignedTo(node, plugins.body ?? []), [node, plugins.body]);
  if (here.length === 0 && !plugins.error) return null;
  const sensors = here.filter(({ kind }) => kind === "sensor").map(({ name }) => name);
  return (
    <Panel title="Plugins" tools={sensors.length > 0 && <AskForSample plugins={sensors} nodes={node} />}>
      <Fetching of={plugins} />
      <ul class="rows lines">
        {here.map(({ name, kind, standing }) => {
          const cpu = readings[`impact.cpu_percent{${name}}`];
          return (
            <li key={name}>
              <StateBadge standing={standing} />
              <div>
                <a class="hostlist" href={pluginLink(name)}>
                  {name}
                </a>{" "}
                version {standing.version}
                <span class="muted aside">
                  {kind}
                  {cpu !== undefined && ` · ${formatCpu(cpu)} of a core`}
                </span>
                <Reason standing={standing} />
              </div>
            </li>
          );
        })}
      </ul>
    </Panel>
  );
}

function assignedTo(node: string, plugins: readonly PluginSummary[]) {
  return plugins.flatMap(({ name, kind, running }) => {
    const standing = standingOn(node, running);
    return standing ? [{ name, kind, standing }] : [];
  });
}
