// The CPU that each plugin uses, built-in or released.

import type { VNode } from "preact";
import type { PluginUsage, UsageReport } from "../../../src/contracts/impact.ts";
import type { MessageTypeRecord, PluginSummary } from "../../../src/contracts/plugin-api.ts";
import { Hosts } from "../../components/hostlist.tsx";
import { Fetching, Meter, Panel, Placeholder, Table } from "../../components/panel.tsx";
import { formatNodeCount, formatNumber } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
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
  const { simulated } = useSite().status;
  const { plugins = [], head = [], measured = 0, missing = "" } = usage.body ?? {};
  const sensors = sensorsAmong({ released, types });
  const sampled = plugins.map(({ name }) => name).filter((name) => sensors.has(name));
  return (
    <Panel title="CPU used" tools={sampled.length > 0 && <AskForSample plugins={sampled.toSorted()} />}>
      <Fetching of={usage} />
      {usage.body && measured === 0 && (
        <Placeholder>
          {simulated ? "Simulated nodes give no figures." : "No figures yet. An agent sends them every 30 rounds."}
        </Placeholder>
      )}
      {plugins.length + head.length > 0 && (
        <>
          <Table columns={["Plugin", "Mean", "Highest", "Nodes"]}>
            <Rows entries={plugins} released={released} />
            {head.length > 0 && (
              <tr class="subhead">
                <td colSpan={4}>On the head</td>
              </tr>
            )}
            <Rows entries={head} released={released} />
          </Table>
          <p class="footnote">
            100% is one core. {measured > 0 && `Measured on ${formatNodeCount(measured)}. `}
            {measured > 0 && missing && (
              <>
                No figures from <Hosts hostlist={missing} />.
              </>
            )}
          </p>
        </>
      )}
    </Panel>
  );
}

/** The bars compare these entries with each other. */
function Rows({ entries, released }: Pick<Props, "released"> & { entries: readonly PluginUsage[] }): VNode {
  const costliest = Math.max(...entries.map(({ meanPercent }) => meanPercent), Number.MIN_VALUE);
  return (
    <>
      {entries.map(({ name, nodes, meanPercent, maxPercent, maxNode }) => (
        <tr key={name}>
          <td class="words">{NOT_PLUGINS.get(name) ?? <PluginName name={name} released={released} />}</td>
          <td>
            <span class="usage">
              <Meter percent={(100 * meanPercent) / costliest} /> {formatCpu(meanPercent)}
            </span>
          </td>
          <td>
            {maxNode !== HEAD && (
              <>
                {formatCpu(maxPercent)} on <Hosts hostlist={maxNode} />
              </>
            )}
          </td>
          <td>{maxNode !== HEAD && formatNumber(nodes)}</td>
        </tr>
      ))}
    </>
  );
}

/** The head does not give the kind of a built-in plugin, but one that makes readings is a sensor. */
function sensorsAmong({ released, types }: Props): Set<string> {
  const readings = types.filter(({ name, origin }) => origin === "built-in" && /^(metric|fact)\./.test(name));
  const own = released.filter(({ kind }) => kind === "sensor").map(({ name }) => name);
  return new Set([...readings.flatMap(({ producers }) => producers), ...own]);
}
