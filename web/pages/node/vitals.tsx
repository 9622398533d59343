// A node's headline readings.

import type { VNode } from "preact";
import { plural } from "../../../src/base/text.ts";
import type { NodeDetail } from "../../../src/contracts/api.ts";
import { Meter, Notice, Stat } from "../../components/panel.tsx";
import { Time } from "../../components/time.tsx";
import { formatReading } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";
import { isSilent, sourceOf } from "../../data/nodes.ts";

export function Vitals({ node }: { node: NodeDetail }): VNode | null {
  const site = useSite();
  if (node.lastSeen === null) return null;
  // Another monitor reports at a pace of its own, so there the head is the judge.
  if (sourceOf(node) ? node.conditions.some(({ id }) => id === "source") : isSilent(node, site)) {
    return (
      <Notice tone="warning">
        <strong>
          This node last reported <Time time={node.lastSeen} age />.
        </strong>{" "}
        Its checks and readings below are from then.
      </Notice>
    );
  }
  const { readings } = node;
  const text = (series: string): string => formatReading(series, readings[series]);
  const cpus = readings["cpu.count"];
  return (
    <div class="stats">
      <Stat label="CPU" value={text("cpu.busy_percent")}>
        <Meter percent={readings["cpu.busy_percent"]} />
        {cpus !== undefined && <p>{plural(cpus, "CPU")}</p>}
      </Stat>
      <Stat label="Memory" value={text("memory.used_percent")}>
        <Meter percent={readings["memory.used_percent"]} />
        <p>
          {text("memory.used_bytes")} of {text("memory.total_bytes")}
        </p>
      </Stat>
      <Stat label="Load" value={text("load.one")}>
        <Meter percent={cpus && (100 * (readings["load.one"] ?? 0)) / cpus} />
        <p>{text("load.fifteen")} over 15 min</p>
      </Stat>
      <Stat label="Uptime" value={text("system.uptime_seconds")}>
        <p>{node.facts["system.os"]}</p>
      </Stat>
    </div>
  );
}
