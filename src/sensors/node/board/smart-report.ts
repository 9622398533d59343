// Reads what `smartctl --json` says of an ATA, SCSI or NVMe disk.

import * as z from "zod";
import { oneLine } from "../../../base/text.ts";
import { put, type Values } from "../node-sensor.ts";

export type SmartReport =
  /** `failures` are the disk's own verdicts. */
  | { readonly kind: "read"; readonly values: Values; readonly failures: readonly string[] }
  /** `unavailable` is no fault of the disk: a RAID volume, a USB bridge, a missing permission. */
  | { readonly kind: "asleep" | "unavailable" | "unreadable"; readonly why: string };

// The bits of NVMe's critical warning. Bit 1, heat, passes by itself and is left to the temperature.
const NVME_HEAT = 0b10;
const NVME_WARNINGS = [
  [0b100, "its reliability is degraded"],
  [0b1000, "it has become read-only"],
  [0b1_0000, "its volatile memory backup has failed"],
] as const;

function makeSchema() {
  const number = z.number().optional();
  const uncorrected = z.object({ total_uncorrected_errors: number }).optional();
  const attribute = z.object({ name: z.string(), when_failed: z.string(), raw: z.object({ value: z.number() }) });
  return z.object({
    smartctl: z.object({ messages: z.array(z.object({ string: z.string() })).optional() }),
    device: z.object({ protocol: z.string().optional() }).optional(),
    smart_status: z.object({ passed: z.boolean() }).optional(),
    temperature: z.object({ current: number }).optional(),
    ata_smart_attributes: z.object({ table: z.array(attribute) }).optional(),
    scsi_grown_defect_list: number,
    scsi_percentage_used_endurance_indicator: number,
    scsi_error_counter_log: z.object({ read: uncorrected, write: uncorrected, verify: uncorrected }).optional(),
    nvme_smart_health_information_log: z
      .object({
        critical_warning: number,
        available_spare: number,
        available_spare_threshold: number,
        percentage_used: number,
        media_errors: number,
      })
      .optional(),
  });
}
type Output = z.output<ReturnType<typeof makeSchema>>;
let schema: ReturnType<typeof makeSchema> | undefined;

export function parseSmartReport(text: string): SmartReport {
  if (text.includes("UNRECOGNIZED OPTION")) return { kind: "unavailable", why: "smartctl is older than 7.0" };
  let output: Output;
  try {
    schema ??= makeSchema();
    output = schema.parse(JSON.parse(text), { jitless: true });
  } catch {
    return { kind: "unreadable", why: `smartctl's output cannot be read: "${oneLine(text, 60)}"` };
  }
  if (output.smart_status !== undefined)
    return { kind: "read", values: valuesOf(output), failures: failuresOf(output) };
  const why = output.smartctl.messages?.map((message) => message.string).join("; ") || "it has no SMART";
  if (/Device is in .* mode/.test(why)) return { kind: "asleep", why };
  // Every NVMe disk has a health log.
  const broken = output.device?.protocol === "NVMe" && !/Permission denied|not permitted/.test(why);
  return { kind: broken ? "unreadable" : "unavailable", why };
}

function valuesOf(output: Output): Values {
  const nvme = output.nvme_smart_health_information_log;
  const ata = (name: string): number | undefined =>
    output.ata_smart_attributes?.table.find((attribute) => attribute.name === name)?.raw.value;
  const scsiLogs = output.scsi_error_counter_log && Object.values(output.scsi_error_counter_log);
  const scsiErrors = scsiLogs?.reduce((sum, log) => sum + (log?.total_uncorrected_errors ?? 0), 0);
  const found = {
    temperature_celsius: output.temperature?.current,
    reallocated_sectors: ata("Reallocated_Sector_Ct") ?? output.scsi_grown_defect_list,
    pending_sectors: ata("Current_Pending_Sector"),
    media_errors: nvme?.media_errors ?? scsiErrors ?? ata("Reported_Uncorrect") ?? ata("Offline_Uncorrectable"),
    wear_percent: nvme?.percentage_used ?? output.scsi_percentage_used_endurance_indicator,
    spare_percent: nvme?.available_spare,
  };
  const values: Values = {};
  for (const [name, value] of Object.entries(found)) put(values, name, value ?? Number.NaN);
  return values;
}

function failuresOf(output: Output): string[] {
  const nvme = output.nvme_smart_health_information_log ?? {};
  const { critical_warning: bits = 0, available_spare: spare = 100, available_spare_threshold: least = 0 } = nvme;
  const failures: string[] = NVME_WARNINGS.filter(([bit]) => bits & bit).map(([, meaning]) => meaning);
  // Some firmware runs out of spares without raising its warning.
  if (spare < least) failures.push(`${spare}% of its spare blocks are left (minimum ${least}%)`);
  if (failures.length > 0 || output.smart_status?.passed || bits === NVME_HEAT) return failures;
  const failing = output.ata_smart_attributes?.table.filter(({ when_failed }) => when_failed === "now") ?? [];
  return [`it fails its own health test${failing.map(({ name, raw }) => `, ${name} is ${raw.value}`).join("")}`];
}
