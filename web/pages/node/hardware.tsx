// The kinds of hardware that a node may have, and which of their readings its page shows.

import type { VNode } from "preact";
import type { NodeDetail } from "../../../src/contracts/api.ts";
import { DevicePanels } from "../../components/device-panels.tsx";
import { type DeviceSpec, faults, field, state } from "../../data/devices.ts";

const IN_BAND = [
  "temperature.value_celsius",
  "temperature.sensor_fault",
  "fan.value_rpm",
  "fan.value_percent",
  "fan.sensor_fault",
];
const BMC_UNITS = ["celsius", "rpm", "percent", "watts", "volts", "amperes"];
const BY_BMC = ["bmc.sensor_fault", ...BMC_UNITS.map((unit) => `bmc.value_${unit}`)];

const HARDWARE: readonly DeviceSpec[] = [
  {
    title: "Processors, memory and clock",
    wide: true,
    figures: [
      { label: "Sockets", fact: "cpu.sockets", minor: true },
      { label: "Cores", fact: "cpu.cores", minor: true },
      { label: "Threads", fact: "cpu.threads", minor: true },
      { label: "Hyper-threading", fact: "cpu.hyperthreading", minor: true },
      field("Mean speed", "clockspeed.mean_hertz"),
      field("Slowest CPU", "clockspeed.min_hertz"),
      faults("Time throttled", "clockspeed.throttled_percent"),
      field("ECC corrected", "ecc.corrected_errors"),
      faults("ECC uncorrected", "ecc.uncorrected_errors"),
      field("Clock offset", "clock.offset_seconds"),
      state("Clock", "clock.synchronised", "not synchronised", "synchronised"),
    ],
  },
  { title: "Temperatures and fans", table: { instance: "Sensor", columns: [{ label: "Reading", metrics: IN_BAND }] } },
  {
    title: "BMC",
    readable: "bmc",
    figures: [field("Power", "bmc.powered_on", { words: ["off", "on"] }), field("Draw", "bmc.power_watts")],
    table: { instance: "Sensor", columns: [{ label: "Reading", metrics: BY_BMC }] },
  },
  {
    title: "GPUs",
    readable: "gpu",
    wide: true,
    table: {
      instance: "GPU",
      columns: [
        { label: "Model", fact: "gpu.gpu", upTo: " at " },
        field("Busy", "gpu.busy_percent"),
        field("Memory", "gpu.memory_used_bytes", { of: "gpu.memory_total_bytes" }),
        field("Temperature", "gpu.temperature_celsius"),
        field("Power", "gpu.power_watts"),
        field("Clock", "gpu.clock_hertz"),
        { ...faults("Throttled", "gpu.throttled"), words: ["no", "yes"] },
        field("ECC corrected", "gpu.corrected_errors"),
        faults("ECC uncorrected", "gpu.uncorrected_errors"),
        field("Remapped rows", "gpu.remapped_rows"),
        field("Retired pages", "gpu.retired_pages"),
        field("PCIe lanes", "gpu.pcie_lanes"),
        field("NVLinks", "gpu.active_nvlinks"),
      ],
    },
  },
  {
    title: "InfiniBand",
    wide: true,
    table: {
      instance: "Port",
      columns: [
        // An uncabled port is normal.
        field("State", "infiniband.active", { words: ["not active", "active"] }),
        field("Rate", "infiniband.rate_bits_per_second"),
        field("Receive", "infiniband.receive_bytes_per_second"),
        field("Transmit", "infiniband.transmit_bytes_per_second"),
        faults("Errors", "infiniband.errors_per_second"),
        faults("Flaps", "infiniband.flaps_per_second"),
        field("Discards", "infiniband.discards_per_second"),
        faults("Saturated counters", "infiniband.saturated_counters"),
      ],
    },
  },
  {
    title: "Disks",
    table: {
      instance: "Disk",
      columns: [
        field("Temperature", "smart.temperature_celsius"),
        field("Wear", "smart.wear_percent"),
        field("Spare", "smart.spare_percent"),
        faults("Media errors", "smart.media_errors"),
        field("Reallocated", "smart.reallocated_sectors"),
        faults("Pending", "smart.pending_sectors"),
      ],
    },
  },
  {
    title: "Ethernet",
    table: {
      instance: "Interface",
      columns: [
        { ...state("Link", "ethernet.up", "down", "up"), minor: true },
        field("Speed", "ethernet.speed_bits_per_second"),
        field("MTU", "ethernet.mtu_bytes", { minor: true }),
        { ...faults("Link changes", "ethernet.carrier_changes_per_second"), minor: true },
      ],
    },
  },
  {
    title: "NFS",
    table: {
      instance: "Mount",
      columns: [
        field("Calls", "nfs.calls_per_second"),
        field("Retransmissions", "nfs.retransmissions_per_second"),
        faults("Timeouts", "nfs.timeouts_per_second"),
      ],
    },
  },
  {
    title: "Lustre",
    figures: [faults("LNet interfaces down", "lustre.lnet_interfaces_down")],
    table: {
      instance: "File system",
      columns: [
        field("Targets", "lustre.targets"),
        faults("Disconnected", "lustre.disconnected_targets"),
        field("Inactive", "lustre.inactive_targets"),
        faults("Evictions in 1h", "lustre.evictions_last_hour"),
      ],
    },
  },
];

export function Hardware({ node }: { node: NodeDetail }): VNode {
  return <DevicePanels specs={HARDWARE} known={node} />;
}
