// One node in the grid: a tile with readings, a chip with its name, or a dot.

import type { VNode } from "preact";
import type { NodeSummary } from "../../../src/contracts/api.ts";
import { Icon } from "../../components/icon.tsx";
import { Meter } from "../../components/panel.tsx";
import { Badge, STATUS_ICONS } from "../../components/status.tsx";
import { formatReading } from "../../data/format.ts";
import { nodeLink } from "../../frame/location.ts";

export const COLOURINGS = [
  ["health", "Health"],
  ["cpu", "CPU"],
  ["memory", "Memory"],
] as const;
export type Colouring = (typeof COLOURINGS)[number][0];
export type Density = "tiles" | "chips" | "dots";

const HEAT_STEPS = [0, 20, 40, 60, 80];

/** The class that colours a node. */
export function colourOf(node: NodeSummary, colouring: Colouring): string {
  if (colouring === "health") return `is-${node.health}`;
  const percent = colouring === "cpu" ? node.cpuPercent : node.memoryPercent;
  if (percent === null) return "heat heat-none";
  return `heat heat-${HEAT_STEPS.findLast((step) => percent >= step) ?? 0}`;
}

export function HeatLegend(): VNode {
  return (
    <ul class="grid-note heat-legend" aria-label="Colours">
      {HEAT_STEPS.map((step) => (
        <li key={step}>
          <span class={`heat-${step}`} /> {step}–{step + 20}%
        </li>
      ))}
      <li>
        <span class="heat-none" /> no reading
      </li>
    </ul>
  );
}

export function nodeCell(node: NodeSummary, density: Density, colouring: Colouring, tabStop: boolean): VNode {
  const href = nodeLink(node.name);
  const link = { class: colourOf(node, colouring), "data-node": node.name, tabIndex: tabStop ? 0 : -1 };
  if (density !== "tiles") {
    return (
      <a key={node.name} href={href} {...link} aria-label={`${node.name} ${node.health}`}>
        {node.health !== "healthy" && <Icon name={STATUS_ICONS[node.health]} />}
        {density === "chips" && <span>{node.name}</span>}
      </a>
    );
  }
  return (
    <a key={node.name} href={href} {...link}>
      <span class="tile-line">
        <b>{node.name}</b>
        <Badge status={node.health} />
      </span>
      <TileMeter label="CPU" percent={node.cpuPercent} />
      <TileMeter label="Memory" percent={node.memoryPercent} />
      <span class="tile-line muted">
        <span>Load {formatReading("load.one", node.load)}</span>
        <span>{node.batchState}</span>
      </span>
    </a>
  );
}

function TileMeter({ label, percent }: { label: string; percent: number | null }): VNode {
  return (
    <span class="tile-meter">
      <span class="muted">{label}</span>
      <Meter percent={percent} />
      <span>{formatReading("_percent", percent)}</span>
    </span>
  );
}
