// A panel for each kind of device that has readings.

import type { VNode } from "preact";
import { type DeviceSpec, describeDevices, type Known, type Value } from "../data/devices.ts";
import { NO_VALUE } from "../data/format.ts";
import { Panel, Table } from "./panel.tsx";

export function DevicePanels({ specs, known }: { specs: readonly DeviceSpec[]; known: Known }): VNode {
  return (
    <div class="sections">
      {specs.map((spec) => (
        <div key={spec.title} class={spec.wide ? undefined : "half"}>
          <DevicePanel spec={spec} known={known} />
        </div>
      ))}
    </div>
  );
}

function DevicePanel({ spec, known }: { spec: DeviceSpec; known: Known }): VNode | null {
  const devices = describeDevices(spec, known);
  if (!devices) return null;
  const { figures, columns, rows } = devices;
  const stale = known.checks?.some(({ id, status }) => id === spec.readable && status === "unknown");
  return (
    <Panel title={spec.title} tools={stale && <span class="alarm">These readings may be old</span>}>
      {figures.length > 0 && (
        <dl class="figures">
          {figures.map((value, index) => (
            <div key={index}>
              <dt>{value.field.label}</dt>
              <dd>{marked(value)}</dd>
            </div>
          ))}
        </dl>
      )}
      {spec.table && rows.length > 0 && (
        <Table columns={[spec.table.instance, ...columns.map(({ label }) => label)]}>
          {rows.map(({ name, values }) => (
            <tr key={name}>
              <td>{name}</td>
              {values.map((value, index) => (
                <td key={index}>{value ? marked(value) : NO_VALUE}</td>
              ))}
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}

function marked({ text, alarm }: Value): VNode | string {
  return alarm ? <strong class="alarm">{text}</strong> : text;
}
