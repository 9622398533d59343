// The CPU that each plugin uses, built-in or released.

import type { VNode } from "preact";
import type { PluginUsage, UsageReport } from "../../../src/contracts/impact.ts";
import type { MessageTypeRecord, PluginSummary } from "../../../src/contracts/plugin-api.ts";
import { Hosts } from "../../components/hostlist.tsx";
import { Fetching, Meter, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { formatNodeCount, formatNumber } from "../../data/format.ts";
import { formatCpu } from "../../data/plugins.ts";
import { HEAD } from "../../data/repairs.ts";
import { useCurrent } from "../../data/use-current.ts";
import type { Resource } from "../../data/use-resource.ts";
import { PluginName } from "./plugin-name.tsx";
import { AskForSample } from "./sample.tsx";

type Impact = typeof import("../../../src/contracts/impact.ts");
const REST: Impact["REST"] = "(rest)";
const CHILDREN: Impact["CHILDREN"] = "(children)";
const NOT_PLUGINS = new Map<string, string>([
  [REST, "Drover itself"],
  [CHILDREN, "Programs that it ran"],
]);

export function useUsage(): Resource<UsageReport> {
  return useCurrent<UsageReport>("/impact", []);
}

interface Props {
  released: readonly PluginSummary[];
  types: readonly MessageTypeRecord[];
}

export function Usage({ released, types }: Props): VNode {
  const usage = useUsage();
  const { plugins = [], head = [], measured = 0, missing = "" } = usage.body ?? {};
  const rows = [...plugins, ...head];
  const costliest = Math.max(...plugins.map(({ meanPercent }) => meanPercent), Number.MIN_VALUE);
  const sensors = sensorsAmong({ released, types });
  const sampled = plugins.map(({ name }) => name).filter((name) => sensors.has(name));

  const row = (entry: PluginUsage): VNode => (
    <tr key={`${entry.name} ${entry.maxNode === HEAD}`}>
      <td class="words">
        {NOT_PLUGINS.get(entry.name) ?? <PluginName name={entry.name} released={released} />}
        {entry.maxNode === HEAD && <span class="muted aside">head</span>}
      </td>
      <td>
        <span class="usage">
          <Meter percent={(100 * entry.meanPercent) / costliest} /> {formatCpu(entry.meanPercent)}
        </span>
      </td>
      <td>
        {entry.nodes > 1 && formatCpu(entry.maxPercent)} on <Hosts hostlist={entry.maxNode} />
      </td>
      <td>{formatNumber(entry.nodes)}</td>
    </tr>
  );

  return (
    <Panel title="CPU used" tools={sampled.length > 0 && <AskForSample plugins={sampled.toSorted()} />}>
      <Fetching of={usage} />
      {usage.body && rows.length === 0 && (
        <Placeholder>No figures yet. An agent sends them every 30 rounds.</Placeholder>
      )}
      {rows.length > 0 && (
        <>
          <Table columns={["Plugin", "Mean", "Highest", "Nodes"]}>{rows.map(row)}</Table>
          <p class="footnote">
            100% is one core. Measured on {formatNodeCount(measured)}
            {missing && (
              <>
                ; no figures from <Hosts hostlist={missing} />
              </>
            )}
            .
          </p>
        </>
      )}
    </Panel>
  );
}

/** The head does not give the kind of a built-in plugin, but one that makes readings is a sensor. */
function sensorsAmong({ released, types }: Props): Set<string> {
  const readings = types.filter(({ name, origin }) => origin === "built-in" && /^(metric|fact)\./.test(name));
  const own = released.filter(({ kind }) => kind === "sensor").map(({ name }) => name);
  return new Set([...readings.flatMap(({ producers }) => producers), ...own]);
}
