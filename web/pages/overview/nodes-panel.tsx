// The node grid with its filters. The counts by health are also its legend.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Choice } from "../../components/choice.tsx";
import { NodeFilter } from "../../components/fields.tsx";
import { Panel, Placeholder } from "../../components/panel.tsx";
import { HEALTH_MEANINGS, HEALTH_ORDER, Mark } from "../../components/status.tsx";
import { useCell } from "../../data/cell.ts";
import { formatNumber } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { searchNodes } from "../../data/nodes.ts";
import { changeQuery, place } from "../../frame/location.ts";
import { COLOURINGS, HeatLegend } from "./node-cells.tsx";
import { NodeGrid } from "./node-grid.tsx";

export function NodesPanel(): VNode {
  const { nodes } = useSite();
  const { query } = useCell(place);
  const { find = "" } = query;
  const health = HEALTH_ORDER.find((name) => name === query.health);
  const colouring = COLOURINGS.find(([value]) => value === query.colour)?.[0] ?? "health";
  const { found, error } = useMemo(() => searchNodes(nodes, find), [nodes, find]);
  const shown = health ? found.filter((node) => node.health === health) : found;

  const tools = (
    <>
      <NodeFilter />
      <Choice label="Colour" value={colouring} options={COLOURINGS} onChange={(colour) => changeQuery({ colour })} />
    </>
  );
  return (
    <Panel title="Nodes" tools={tools}>
      <div class="health-counts">
        {HEALTH_ORDER.map((name) => {
          const count = found.filter((node) => node.health === name).length;
          return (
            <button
              key={name}
              type="button"
              class={count === 0 ? "none" : undefined}
              title={HEALTH_MEANINGS[name]}
              aria-label={`${count} ${name}`}
              aria-pressed={name === health}
              onClick={() => changeQuery({ health: name === health ? "" : name })}
            >
              <Mark status={name} />
              <b>{formatNumber(count)}</b> {name}
            </button>
          );
        })}
      </div>
      {(health || find) && (
        <p class="grid-note">
          {formatNumber(shown.length)} of {formatNumber(nodes.length)} nodes{" "}
          <button type="button" class="link" onClick={() => changeQuery({ find: "", health: "" })}>
            Clear filters
          </button>
        </p>
      )}
      {colouring !== "health" && <HeatLegend />}
      {shown.length > 0 ? (
        <NodeGrid nodes={shown} colouring={colouring} />
      ) : (
        <Placeholder>{error ?? "No node matches."}</Placeholder>
      )}
    </Panel>
  );
}
