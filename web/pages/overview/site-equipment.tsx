// What belongs to no node: the checks of the head and the site's equipment, and their readings.

import type { VNode } from "preact";
import { CheckList } from "../../components/check-list.tsx";
import { DevicePanels } from "../../components/device-panels.tsx";
import { type DeviceSpec, type Field, faults, field, state } from "../../data/devices.ts";
import { splitSeries } from "../../data/format.ts";
import { useSite } from "../../data/live.ts";

const DCACHE: DeviceSpec = {
  title: "dCache pools",
  wide: true,
  table: {
    instance: "Pool",
    columns: [
      state("Answers", "dcache.answering", "no", "yes"),
      state("Enabled", "dcache.enabled", "no", "yes"),
      field("Used", "dcache.used_percent"),
      field("Free", "dcache.free_bytes", { of: "dcache.total_bytes" }),
      field("Precious", "dcache.precious_bytes"),
      field("Removable", "dcache.removable_bytes"),
      field("Ping", "dcache.ping_seconds"),
    ],
  },
};
const UPS_FLAGS = ["snmp.on_battery", "snmp.low_battery"];
const UNIT = /_(celsius|percent|seconds|watts|volts|amperes|rpm|hertz|bytes)$/;

export function SiteEquipment(): VNode | null {
  const { checks, readings } = useSite().status;
  if (checks.length === 0) return null;
  return (
    <div class="equipment">
      <CheckList title="Site checks" checks={checks} />
      <DevicePanels specs={[...snmpDevices(Object.keys(readings)), DCACHE]} known={{ readings }} />
    </div>
  );
}

/** A site names its SNMP readings itself, so each device is described by the series that it has. */
function snmpDevices(names: readonly string[]): DeviceSpec[] {
  const devices = new Map<string, Field[]>();
  for (const series of names) {
    const { metric, instance } = splitSeries(series);
    if (!metric.startsWith("snmp.") || instance === undefined) continue;
    const words = metric.slice("snmp.".length).replace(UNIT, "").replaceAll("_", " ");
    const label = words.charAt(0).toUpperCase() + words.slice(1);
    const flag: Field = { ...faults(label, series), words: ["no", "yes"] };
    devices.set(instance, [...(devices.get(instance) ?? []), UPS_FLAGS.includes(metric) ? flag : field(label, series)]);
  }
  return [...devices].map(([title, figures]) => ({ title, figures }));
}
