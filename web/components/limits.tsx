// What Drover may do by itself, and how much of it is used.

import type { VNode } from "preact";
import { formatNodeCount, formatNumber } from "../data/format.ts";
import { useSite } from "../data/live.ts";
import { useSiteWork } from "../data/site-work.ts";
import { Meter, Stat } from "./panel.tsx";

export function RepairMode(): VNode {
  const { mode } = useSite().status;
  if (useSiteWork().repairs.body?.paused) {
    return (
      <Stat label="Repair mode" value="Paused">
        <p>Drover does nothing unasked.</p>
      </Stat>
    );
  }
  if (mode === "observe") {
    return (
      <Stat label="Repair mode" value="Observe only">
        <p>
          Drover records what it would do, and drains nothing by itself. Set <code>repair.mode</code> to{" "}
          <code>act</code> to let it.
        </p>
      </Stat>
    );
  }
  return (
    <Stat label="Repair mode" value="Act">
      <p>Drover drains a node that fails a check, repairs it, and resumes it once it passes again.</p>
    </Stat>
  );
}

export function DrainBudget(): VNode {
  const { drained, limit } = useSite().status.budget;
  return (
    <Limit
      label="Drain budget"
      used={drained}
      limit={limit}
      rule={`Drover keeps at most ${formatNodeCount(limit)} drained at once.`}
      spent="further failing nodes stay in service."
    />
  );
}

interface LimitProps {
  label: string;
  used: number;
  limit: number;
  rule: string;
  /** What follows once it is used up. */
  spent: string;
}

export function Limit({ label, used, limit, rule, spent }: LimitProps): VNode {
  return (
    <Stat label={label} value={`${formatNumber(used)} of ${formatNumber(limit)} used`}>
      <Meter percent={limit > 0 ? (100 * used) / limit : 0} />
      {used > 0 && used >= limit ? <p class="alarm">Spent: {spent}</p> : <p>{rule}</p>}
    </Stat>
  );
}
