// The downtimes that have not ended.

import type { VNode } from "preact";
import type { DowntimeView } from "../../../src/contracts/probe-registry.ts";
import { Panel, Table } from "../../components/panel.tsx";
import { Time } from "../../components/time.tsx";

export function Downtimes({ downtimes }: { downtimes: readonly DowntimeView[] }): VNode | null {
  if (downtimes.length === 0) return null;
  return (
    <Panel title="Downtimes">
      <Table columns={["Of", "Start", "End", "Kind", "Reason"]}>
        {downtimes.map(({ site, host, start, end, scheduled, outage, reason }, index) => (
          <tr key={index}>
            <td>{host ?? site}</td>
            <td>
              <Time time={start} />
            </td>
            <td>
              <Time time={end} />
            </td>
            <td>
              {scheduled ? "scheduled" : "unscheduled"} {outage ? "outage" : "risk"}
            </td>
            <td class="wraps">{reason}</td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}
