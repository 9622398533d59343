// Nodes as links in a grid with one tab stop. The more there are, the smaller each is drawn.

import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { NodeSummary } from "../../../src/contracts/api.ts";
import { Badge } from "../../components/status.tsx";
import { formatReading } from "../../data/format.ts";
import { type Colouring, colourOf, type Density, nodeCell } from "./node-cells.tsx";

const MAX_TILES = 32;
const MAX_CHIPS = 400;
/** Cells are redrawn in runs of this many, and only in the runs where something visible has changed. */
const RUN = 100;

function densityFor(count: number, compact: boolean): Density {
  if (count <= MAX_TILES && !compact) return "tiles";
  return count <= MAX_CHIPS ? "chips" : "dots";
}

/** A `compact` grid has no tiles. */
export function NodeGrid(props: { nodes: readonly NodeSummary[]; colouring: Colouring; compact?: boolean }): VNode {
  const { nodes, colouring, compact = false } = props;
  const [focused, setFocused] = useState<string>();
  const [pointed, setPointed] = useState<string>();
  const density = densityFor(nodes.length, compact);
  const current = Math.max(
    0,
    nodes.findIndex((node) => node.name === focused),
  );

  function move(grid: HTMLElement, event: KeyboardEvent): void {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const last = nodes.length - 1;
    const targets: Record<string, number> = {
      ArrowLeft: current - 1,
      ArrowRight: current + 1,
      ArrowUp: current - columns,
      ArrowDown: current + columns,
      PageUp: Math.max(0, current - 10 * columns),
      PageDown: Math.min(last, current + 10 * columns),
      Home: 0,
      End: last,
    };
    const target = targets[event.key];
    if (target === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const cell = grid.children[target];
    if (cell instanceof HTMLElement) cell.focus();
  }

  const starts = Array.from({ length: Math.ceil(nodes.length / RUN) }, (_, run) => run * RUN);
  const longestName = nodes.reduce((longest, node) => Math.max(longest, node.name.length), 0);
  return (
    <div>
      <div
        class={`node-grid ${density}`}
        style={{ "--name-length": Math.min(longestName, 24) }}
        role="toolbar"
        aria-label="Node grid"
        onKeyDown={(event) => move(event.currentTarget, event)}
        onFocusIn={(event) => {
          setFocused(nodeAt(event));
          setPointed(undefined);
        }}
        onPointerMove={(event) => setPointed(nodeAt(event) ?? pointed)}
        onPointerLeave={() => setPointed(undefined)}
      >
        {starts.map((start) => (
          <Run
            key={start}
            nodes={nodes.slice(start, start + RUN)}
            density={density}
            colouring={colouring}
            tabStop={current >= start && current < start + RUN ? current - start : -1}
          />
        ))}
      </div>
      {density !== "tiles" && <Inspector node={nodes.find((node) => node.name === (pointed ?? focused))} />}
    </div>
  );
}

function nodeAt({ target }: Event): string | undefined {
  return target instanceof Element ? target.closest("a")?.dataset.node : undefined;
}

function Run(props: { nodes: NodeSummary[]; density: Density; colouring: Colouring; tabStop: number }): VNode {
  const { nodes, density, colouring, tabStop } = props;
  const look =
    density === "tiles"
      ? nodes
      : nodes.map((node) => `${node.name} ${node.health} ${colourOf(node, colouring)}`).join();
  return useMemo(
    () => <>{nodes.map((node, index) => nodeCell(node, density, colouring, index === tabStop))}</>,
    [look, density, tabStop],
  );
}

/** What a small cell has no room to say. */
function Inspector({ node }: { node?: NodeSummary }): VNode {
  if (!node) return <p class="inspector muted">Point at a node, or move with the arrow keys, to see its readings.</p>;
  const [condition] = node.conditions;
  return (
    <p class="inspector filled">
      <b>{node.name}</b>
      <Badge status={node.health} />
      <span>{node.batchState}</span>
      <span>CPU {formatReading("cpu.busy_percent", node.cpuPercent)}</span>
      <span>Memory {formatReading("memory.used_percent", node.memoryPercent)}</span>
      <span>Load {formatReading("load.one", node.load)}</span>
      <span class="muted">{condition ? `${condition.id}: ${condition.message}` : node.reason}</span>
    </p>
  );
}
