// What is known of one NVIDIA GPU, and where each form and version of nvidia-smi's report has it.

import type { Fields, GpuSection } from "./smi-report.ts";

export interface GpuProcess {
  readonly pid: number;
  readonly memoryBytes?: number;
}

/** What the GPU does not report is undefined. */
export interface Gpu {
  readonly index: number;
  readonly address: string;
  readonly model?: string;
  readonly serial?: string;
  /** Split into MIG instances. */
  readonly partitioned: boolean;
  readonly busyPercent?: number;
  readonly memoryUsedBytes?: number;
  readonly memoryTotalBytes?: number;
  readonly celsius?: number;
  readonly memoryCelsius?: number;
  readonly watts?: number;
  readonly clockHertz?: number;
  readonly pcieWidth?: number;
  readonly pcieMaxWidth?: number;
  /** Both since the driver was loaded. */
  readonly correctedErrors?: number;
  readonly uncorrectedErrors?: number;
  readonly retiredPages?: number;
  readonly remappedRows?: number;
  /** Why the hardware holds the clock down. */
  readonly slowdown?: string;
  /** The driver holds the clock down to keep it cool. */
  readonly warm: boolean;
  /** What the GPU itself says is wrong, each worded to follow its name. */
  readonly complaints: readonly string[];
  readonly processes: readonly GpuProcess[];
}

export interface Nvlinks {
  readonly index: number;
  readonly model: string;
  readonly active: number;
}

const MIB = 2 ** 20;
const NO_ANSWER = /^\[?(GPU is lost|Unknown Error|GPU requires reset|ERR!)/i;
const VITAL = /^(product.name|performance.state|temperature\/gpu(_temp| current temp)$|clocks|fb.memory|ecc.errors)/i;
const UNCORRECTED =
  /^(ecc_errors\/volatile\/(\w+_uncorrectable\w*|double_bit\/total)|ECC Errors\/Volatile\/(\w+ Uncorrectable.*|Double Bit\/Total))$/;
const CORRECTED =
  /^(ecc_errors\/volatile\/(\w+_correctable|single_bit\/total)|ECC Errors\/Volatile\/(\w+ Correctable|Single Bit\/Total))$/;
const RETIRED = /^(retired_pages\/\w+\/retired_count|Retired Pages\/\w+ Bit ECC)$/;
const REMAPPED = /^(remapped_rows\/remapped_row_(corr|unc)|Remapped Rows\/\w+ Error)$/;
const POWER = /^((gpu_)?power_readings\/(average_|instant_)?power_draw|(GPU )?Power Readings\/(\w+ )?Power Draw)$/;

// The first that is "Active" names the cause.
const SLOWDOWNS: readonly (readonly [RegExp, string])[] = [
  [/(reason_hw_thermal_slowdown|Reasons\/.*\/HW Thermal Slowdown)$/, "heat"],
  [/(reason_hw_power_brake_slowdown|Reasons\/.*\/HW Power Brake Slowdown)$/, "the power brake"],
  [/(reason_hw_slowdown|Reasons\/HW Slowdown)$/, "heat or power"],
];
const WARM = /(reason_sw_thermal_slowdown|Reasons\/SW Thermal Slowdown)$/;

// Each is a complaint when it is "Yes".
const FLAGS: readonly (readonly [RegExp, string])[] = [
  [/(remapped_row_failure|Remapping Failure Occurred)$/, "has failed to remap a row of memory"],
  [/(sram_threshold_exceeded|SRAM Threshold Exceeded)$/, "has passed its threshold of SRAM errors"],
  [/(unrepairable_memory|Unrepairable Memory)$/, "has memory that cannot be repaired"],
  [/(remapped_row_pending|Remapped Rows\/Pending)$/, "needs a reset to remap a row of memory"],
  [/(pending_(blacklist|retirement)|Retired Pages\/Pending.*)$/, "needs a reset to retire a page of memory"],
  [/(_repair_pending| Repair Pending)$/, "needs a reset to finish a repair"],
  [/(reset_required|reset_recommended|Reset Required|Reset Recommended)$/, "asks for a reset"],
];

export function gpuOf({ address, fields, processes }: GpuSection, index: number): Gpu {
  const entries = [...fields];
  const measure = (...paths: string[]): number | undefined => numberIn(first(fields, ...paths));
  const numbers = (path: RegExp): number[] =>
    entries.flatMap(([name, value]) => (path.test(name) ? (numberIn(value) ?? []) : []));
  const total = (path: RegExp): number | undefined => {
    const found = numbers(path);
    return found.length === 0 ? undefined : found.reduce((sum, one) => sum + one);
  };
  const says = (path: RegExp, word: string): boolean =>
    entries.some(([name, value]) => value === word && path.test(name));
  const width = (xml: string, text: string): number | undefined =>
    measure(`pci/pci_gpu_link_info/link_widths/${xml}_link_width`, `PCI/GPU Link Info/Link Width/${text}`);
  const flagged = FLAGS.filter(([path]) => says(path, "Yes")).map(([, complaint]) => complaint);
  return {
    index,
    address,
    model: first(fields, "product_name", "Product Name"),
    serial: first(fields, "serial", "Serial Number"),
    partitioned: first(fields, "mig_mode/current_mig", "MIG Mode/Current") === "Enabled",
    busyPercent: measure("utilization/gpu_util", "Utilization/Gpu", "Utilization/GPU"),
    memoryUsedBytes: times(MIB, measure("fb_memory_usage/used", "FB Memory Usage/Used")),
    memoryTotalBytes: times(MIB, measure("fb_memory_usage/total", "FB Memory Usage/Total")),
    celsius: measure("temperature/gpu_temp", "Temperature/GPU Current Temp"),
    memoryCelsius: measure("temperature/memory_temp", "Temperature/Memory Current Temp"),
    watts: numbers(POWER)[0],
    clockHertz: times(1e6, measure("clocks/sm_clock", "Clocks/SM")),
    pcieWidth: width("current", "Current"),
    pcieMaxWidth: width("max", "Max"),
    correctedErrors: total(CORRECTED),
    uncorrectedErrors: total(UNCORRECTED),
    retiredPages: total(RETIRED),
    remappedRows: total(REMAPPED),
    slowdown: SLOWDOWNS.find(([path]) => says(path, "Active"))?.[1],
    warm: says(WARM, "Active"),
    complaints: [...flagged, ...stateComplaints(fields)],
    processes: processes.flatMap((process) => {
      const pid = numberIn(first(process, "pid", "Process ID"));
      const memoryBytes = times(MIB, numberIn(first(process, "used_memory", "Used GPU Memory")));
      return pid === undefined ? [] : [{ pid, memoryBytes }];
    }),
  };
}

function stateComplaints(fields: Fields): string[] {
  const complaints: string[] = [];
  // A healthy GPU may give "Unknown Error" for a field of no importance, such as a fan that it lacks.
  const silent = [...fields].find(
    ([name, value]) => NO_ANSWER.test(value) && (!/unknown|ERR!/i.test(value) || VITAL.test(name)),
  );
  if (silent !== undefined) complaints.push(`answers "${silent[1]}" for ${silent[0]}`);
  const action = first(fields, "gpu_recovery_action", "GPU Recovery Action") ?? "";
  if (/reset|reboot|drain/i.test(action)) complaints.push(`asks for the recovery action "${action}"`);
  const state = first(fields, "fabric/state", "Fabric/State") ?? "";
  const status = first(fields, "fabric/status", "Fabric/Status") ?? "Success";
  if (/^(In Progress|Not Started)$/i.test(state)) {
    complaints.push(`has not joined the NVLink fabric (${state}); is the fabric manager running?`);
  } else if (state === "Completed" && status !== "Success") {
    complaints.push(`could not join the NVLink fabric: ${status}`);
  }
  return complaints;
}

/** The output of `nvidia-smi nvlink -s`. A GPU that has no NVLink is absent, or has no active links. */
export function parseNvlinks(output: string): Nvlinks[] {
  const [, ...sections] = output.split(/^GPU (?=\d+:)/m);
  return sections.map((section) => ({
    index: Number.parseInt(section, 10),
    model: /^\d+: *(.*?) *\(UUID/.exec(section)?.[1] ?? "",
    active: section.match(/^\s*Link \d+: *(?!0 )[\d.]+ GB\/s/gm)?.length ?? 0,
  }));
}

function first(fields: Fields, ...paths: string[]): string | undefined {
  return paths.map((path) => fields.get(path)).find((value) => value !== undefined && value !== "N/A");
}

function numberIn(text: string | undefined): number | undefined {
  const value = Number.parseFloat(text ?? "");
  return Number.isFinite(value) ? value : undefined;
}

function times(factor: number, value: number | undefined): number | undefined {
  return value === undefined ? undefined : value * factor;
}
