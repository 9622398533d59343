// One sub-cluster as it is now: its capacity, its typical node, and its use.

import type { ComponentChildren, VNode } from "preact";
import { plural } from "../../../src/base/text.ts";
import { formatRate, formatSize } from "../../../src/base/units.ts";
import type { Capacity, SubCluster } from "../../../src/contracts/site-model.ts";
import { Hosts } from "../../components/hostlist.tsx";
import { Item, Panel } from "../../components/panel.tsx";
import { formatCount, formatNodeCount, formatNumber, formatReading } from "../../data/format.ts";

interface Props {
  subCluster: SubCluster;
}

export function SubClusterPanel(props: Props & { heading: string; children: ComponentChildren }): VNode {
  const { subCluster, heading, children } = props;
  const { name, nodes, usableNodes, freeNodes, hostlist, totalsOnly } = subCluster;
  return (
    <Panel title={name} heading={heading} tools={children}>
      <p class="panel-text">
        <Hosts hostlist={hostlist} />{" "}
        <span class="muted">
          {formatNodeCount(nodes)}: {formatNumber(usableNodes)} healthy and schedulable, {formatNumber(freeNodes)} of
          them without a job.{totalsOnly && " Its monitor gives only totals."}
        </span>
      </p>
      <Slots {...subCluster} />
      <Hardware subCluster={subCluster} />
      <Usage subCluster={subCluster} />
    </Panel>
  );
}

function Slots({ slots, usableSlots, freeSlots }: Capacity): VNode {
  const parts = [
    ["free", "free", freeSlots],
    ["taken", "in use", usableSlots - freeSlots],
    ["unusable", "not usable", slots - usableSlots],
  ] as const;
  return (
    <div class="slots">
      <div aria-hidden="true">
        {parts.map(([kind, , count]) => (
          <span key={kind} class={kind} style={{ flexGrow: count }} />
        ))}
      </div>
      <ul>
        <li>{formatNumber(slots)} slots:</li>
        {parts.map(([kind, words, count]) => (
          <li key={kind}>
            <span class={kind} /> <b>{formatNumber(count)}</b> {words}
          </li>
        ))}
      </ul>
    </div>
  );
}

function shown(value: number | null, format: (value: number) => string): string | null {
  return value === null ? null : format(value);
}

function joined(parts: readonly (string | null)[], separator = ", "): string {
  return parts.filter(Boolean).join(separator);
}

function Hardware({ subCluster: { host, benchmark, mpi } }: Props): VNode {
  const speed = shown(host.cpuMhz, (mhz) => formatReading("_hertz", mhz * 1e6));
  const layout = [
    shown(host.sockets, (count) => plural(count, "socket")),
    shown(host.cores, (count) => plural(count, "core")),
    shown(host.logicalCpus, (count) => plural(count, "CPU")),
  ];
  const score = (value: number): string => `${formatNumber(value)}${benchmark.estimated ? " (estimate)" : ""}`;
  return (
    <div class="aspect">
      <h3>Each node</h3>
      <dl class="figures">
        <Item term="Processor" value={joined([host.cpuModel, speed, host.architecture])} />
        <Item term="Layout" value={joined(layout)} />
        <Item term="Memory" value={shown(host.memoryBytes, formatSize)} />
        <Item term="GPUs" value={host.gpus > 0 ? joined([String(host.gpus), host.gpuModel], " × ") : null} />
        <Item term="System" value={joined([host.osName, host.osRelease], " ")} />
        <Item term="MPI" value={joined(mpi.map(({ flavour, version }) => joined([flavour, version], " ")))} />
        <Item term="SI00" value={shown(benchmark.si00, score)} />
        <Item term="SF00" value={shown(benchmark.sf00, score)} />
        <Item term="HEP-SPEC06" value={shown(benchmark.hepspec06, score)} />
      </dl>
    </div>
  );
}

function Usage({ subCluster: { usage } }: Props): VNode {
  const percent = (value: number): string => formatReading("_percent", value);
  const outOf = (whole: number | null) => (part: number) =>
    joined([formatSize(part), shown(whole, formatSize)], " of ");
  const loads = [usage.loadOne, usage.loadFive, usage.loadFifteen];
  const isHeard = usage.loadOne !== null || usage.idlePercent !== null || usage.memoryBytes !== null;
  return (
    <div class="aspect">
      <h3>Use</h3>
      {!isHeard && <p class="panel-text muted">None of its nodes is heard.</p>}
      <dl class="figures">
        <Item
          term="Mean load, 1 / 5 / 15 min"
          value={usage.loadOne === null ? null : loads.map(formatCount).join(" / ")}
        />
        <Item term="User time" value={shown(usage.userPercent, percent)} />
        <Item term="System time" value={shown(usage.systemPercent, percent)} />
        <Item term="Idle" value={shown(usage.idlePercent, percent)} />
        <Item term="Memory available" value={shown(usage.memoryAvailableBytes, outOf(usage.memoryBytes))} />
        <Item term="Disk free" value={shown(usage.diskFreeBytes, outOf(usage.diskBytes))} />
        <Item term="Received" value={shown(usage.receiveBytesPerSecond, formatRate)} />
        <Item term="Sent" value={shown(usage.transmitBytesPerSecond, formatRate)} />
      </dl>
    </div>
  );
}
