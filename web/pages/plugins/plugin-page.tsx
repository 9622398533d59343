// One released plugin: where it runs, its roll-out, what it declares, its versions and its history.

import type { VNode } from "preact";
import { formatSize } from "../../../src/base/units.ts";
import type { PluginChange, PluginDetail, PluginStanding } from "../../../src/contracts/plugin-api.ts";
import { saysWho } from "../../components/event-list.tsx";
import { Hosts } from "../../components/hostlist.tsx";
import { Fetching, Listing, PageHead, Panel, Table } from "../../components/panel.tsx";
import { Prose } from "../../components/prose.tsx";
import { Mark } from "../../components/status.tsx";
import { Time } from "../../components/time.tsx";
import { formatNodeCount, NO_VALUE } from "../../data/format.ts";
import { countOf, formatCpu, PLUGIN_EVENTS } from "../../data/plugins.ts";
import { HEAD } from "../../data/repairs.ts";
import { useCurrent } from "../../data/use-current.ts";
import { Declaration } from "./declaration.tsx";
import { PluginActions } from "./plugin-actions.tsx";
import { Rollout } from "./rollout.tsx";
import { Standings } from "./standings.tsx";
import { useUsage } from "./usage.tsx";

const STANDINGS_SHOWN = 200;
const HASH_SHOWN = 12;

export function PluginPage({ name }: { name: string }): VNode {
  const detail = useCurrent<PluginDetail>(`/plugins/${encodeURIComponent(name)}`, PLUGIN_EVENTS);
  const plugin = detail.body;
  return (
    <>
      <PageHead title={name} about={plugin?.kind}>
        {plugin && <PluginActions plugin={plugin} />}
      </PageHead>
      <Fetching of={detail} />
      {plugin?.summary && <p>{plugin.summary}</p>}
      {plugin && (
        <>
          <Panel title="Where it runs">
            <div class="panel-text">
              <Standings standings={plugin.running} limit={STANDINGS_SHOWN} />
            </div>
            <Cost name={name} />
          </Panel>
          {plugin.rollout && (
            <Panel title="Latest roll-out">
              <div class="panel-text">
                <Rollout rollout={plugin.rollout} standings={plugin.running} />
              </div>
            </Panel>
          )}
          <Versions plugin={plugin} />
          <Declaration plugin={plugin} />
          <Panel title="History">
            <div class="history">
              <Listing of={{ body: plugin.history }}>{change}</Listing>
            </div>
          </Panel>
        </>
      )}
    </>
  );
}

function Cost({ name }: { name: string }): VNode | null {
  const { plugins = [], head = [] } = useUsage().body ?? {};
  const usage = [...plugins, ...head].find((entry) => entry.name === name);
  if (!usage) return null;
  const { nodes, meanPercent, maxPercent, maxNode } = usage;
  return (
    <p class="footnote">
      CPU used: {nodes > 1 && `${formatCpu(meanPercent)} of a core on average; at most `}
      {formatCpu(maxPercent)}
      {nodes === 1 && " of a core"} on <Hosts hostlist={maxNode} />.
    </p>
  );
}

function Versions({ plugin: { versions, running } }: { plugin: PluginDetail }): VNode {
  return (
    <Panel title="Versions">
      <Table columns={["Version", "Assigned to", "Added", "By", "Size", "Files", "SHA-256"]}>
        {versions.map(({ version, addedAt, actor, bytes, files, hash }) => {
          const assigned = running.filter((standing) => standing.version === version);
          return (
            <tr key={version}>
              <td>
                <b>{version}</b>
              </td>
              <td>{extentOf(assigned)}</td>
              <td>
                <Time time={addedAt} />
              </td>
              <td>{actor}</td>
              <td>{formatSize(bytes)}</td>
              <td>{files}</td>
              <td>
                <code title={hash}>{hash.slice(0, HASH_SHOWN)}</code>
              </td>
            </tr>
          );
        })}
      </Table>
    </Panel>
  );
}

function extentOf(standings: readonly PluginStanding[]): string {
  if (standings.length === 0) return NO_VALUE;
  return standings.every(({ nodes }) => nodes === HEAD) ? "the head" : formatNodeCount(countOf(standings));
}

function change({ time, action, version, actor, message }: PluginChange): VNode {
  return (
    <li key={`${time} ${action} ${version}`}>
      <Mark status={action === "stop" ? "warning" : "info"} />
      <Time time={time} />
      <p>
        <Prose text={action === "register" ? `${actor} registered version ${version}` : message} />
        {!saysWho(message, actor) && <span class="muted"> (by {actor})</span>}
      </p>
    </li>
  );
}
