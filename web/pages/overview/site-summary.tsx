// What Drover may do at this site, and how its batch system and bus are.

import type { VNode } from "preact";
import { DrainBudget, RepairMode } from "../../components/limits.tsx";
import { Notice, Stat } from "../../components/panel.tsx";
import { formatNodeCount, formatNumber } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";

export function SiteFaults(): VNode {
  const { batch, bus } = useSite().status;
  // Agents repeat themselves on purpose; a dropped duplicate is no loss.
  const dropped = Object.entries(bus.dropped).filter(([cause, count]) => count > 0 && cause !== "duplicate");
  return (
    <>
      {batch.error !== null && (
        <Notice tone="critical">
          <strong>The batch system cannot be read.</strong> No node is drained or resumed until it can.
          <br />
          {batch.error}
        </Notice>
      )}
      {!bus.connected && (
        <Notice tone="critical">
          <strong>The head has lost the message bus</strong> ({bus.transport}), and hears nothing from the nodes.
        </Notice>
      )}
      {dropped.length > 0 && (
        <p class="muted">
          Messages dropped since the head started:{" "}
          {dropped.map(([cause, count]) => `${formatNumber(count)} ${cause}`).join(", ")}.
        </p>
      )}
    </>
  );
}

export function SiteSummary(): VNode {
  return (
    <div class="stats site">
      <RepairMode />
      <DrainBudget />
      <BatchSystem />
    </div>
  );
}

function BatchSystem(): VNode {
  const { system, jobs, partitions } = useSite().status.batch;
  if (system === "local") {
    return (
      <Stat label="Batch system" value="None">
        <p>There are no queues or jobs to watch. Checks and readings work without them.</p>
      </Stat>
    );
  }
  const label =
    system === "simulated" ? "Simulated jobs" : `Jobs in ${system.charAt(0).toUpperCase()}${system.slice(1)}`;
  const load = jobs && `${formatNumber(jobs.running)} running, ${formatNumber(jobs.pending)} pending`;
  return (
    <Stat label={label} value={load ?? "Unknown"}>
      <ul class="partitions" aria-label="Partitions">
        {partitions.map(({ name, state, nodes }) => (
          <li key={name}>
            <b>{name}</b> {formatNodeCount(nodes)}
            {state !== "up" && <span class="alarm">, {state}</span>}
          </li>
        ))}
      </ul>
    </Stat>
  );
}
