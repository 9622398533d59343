// One sensor of a board, the same whether hwmon, IPMI or Redfish reports it.

import type * as z from "zod";
import { listOf, parsedValue } from "../../base/config-values.ts";
import { oneLine } from "../../base/text.ts";

const SYMBOLS = { celsius: "C", rpm: "RPM", volts: "V", amperes: "A", watts: "W", percent: "%" } as const;
export type Unit = keyof typeof SYMBOLS;

export const SUBJECTS = ["temperature", "fan", "power", "other"] as const;
export type Subject = (typeof SUBJECTS)[number];

export interface Gauge {
  readonly name: string;
  readonly subject: Subject;
  /** By the hardware's own limits. `absent` gives no reading now; `faulty` gives one that cannot be believed. */
  readonly state: "ok" | "warning" | "critical" | "absent" | "faulty";
  readonly value?: number;
  readonly unit?: Unit;
  /** The limit that was crossed. */
  readonly limit?: number;
  /** What the hardware says in words. */
  readonly remark?: string;
}

export const MAX_GAUGES = 1000;
// A board cuts its power before 127 C, which is what many chips read on an open input. A stuck tachometer reads 65535.
const POSSIBLE: Partial<Record<Unit, readonly [number, number]>> = { celsius: [-40, 126.9], rpm: [0, 60_000] };

export function subjectOf(name: string, unit: Unit | undefined): Subject {
  if (unit === "celsius") return "temperature";
  if (unit === "volts" || unit === "amperes" || unit === "watts") return "power";
  if (unit === "rpm" || /fan/i.test(name)) return "fan";
  return /power|pwr|\bpsu?\s?\d*\b/i.test(name) ? "power" : "other";
}

/** Marks impossible readings as faulty, and gives each gauge a printable name of its own: `Temp`, `Temp #2`. */
export function vetted(gauges: readonly Gauge[]): Gauge[] {
  if (gauges.length > MAX_GAUGES) throw new Error(`${gauges.length} sensors are more than the limit of ${MAX_GAUGES}`);
  const uses = new Map<string, number>();
  return gauges.map((gauge) => {
    const name = oneLine(gauge.name, 100);
    const use = (uses.get(name) ?? 0) + 1;
    uses.set(name, use);
    return { ...gauge, name: use === 1 ? name : `${name} #${use}`, state: isPossible(gauge) ? gauge.state : "faulty" };
  });
}

function isPossible({ value, unit }: Gauge): boolean {
  const range = unit && POSSIBLE[unit];
  return value === undefined || range === undefined || (value >= range[0] && value <= range[1]);
}

export function isAlarm({ state }: Gauge): boolean {
  return state === "warning" || state === "critical";
}

/** `CPU Temp is 95 C (limit 90 C)`. */
export function describeGauge({ name, state, value, unit, limit, remark }: Gauge): string {
  const show = (number: number): string => (unit ? `${number} ${SYMBOLS[unit]}` : String(number));
  if (state === "absent") return `${name} gives no reading`;
  if (state === "faulty") return `sensor fault: ${name} ${remark ?? `reads an impossible ${show(value ?? 0)}`}`;
  if (value === undefined) return `${name}: ${remark ?? state}`;
  const reading = `${name} is ${show(value)}`;
  if (limit !== undefined) {
    const isMinimum = value < limit || unit === "rpm";
    return `${reading} (${isMinimum ? "minimum" : "limit"} ${show(limit)})`;
  }
  return state === "ok" ? reading : `${reading} (${remark ?? `${state} by the hardware's own limits`})`;
}

/** The first few, for a message of one line. */
export function listFaults(faults: readonly string[]): string {
  const more = faults.length > 3 ? `; and ${faults.length - 3} more` : "";
  return `${faults.slice(0, 3).join("; ")}${more}`;
}

/** Series by gauge: `value_celsius`, `value_rpm` and so on, or `sensor_fault` in place of a value. */
export function gaugeSeries(gauges: readonly Gauge[]): Record<string, Record<string, number>> {
  return Object.fromEntries(
    gauges.flatMap(({ name, state, value, unit }): [string, Record<string, number>][] => {
      if (state === "faulty") return [[name, { sensor_fault: 1 }]];
      return state === "absent" || value === undefined || !unit ? [] : [[name, { [`value_${unit}`]: value }]];
    }),
  );
}

export interface NamePattern {
  readonly typed: string;
  matches(name: string): boolean;
}

/** Names of sensors in any letter case, where `*` stands for any text. */
export function namePatterns(): z.ZodType<NamePattern[]> {
  const pattern = parsedValue('the name of a sensor, such as "CPU* Temp", with at most three *', (typed) => {
    const parts = typed.trim().split("*");
    if (typed.trim() === "" || parts.length > 4) return undefined;
    const source = parts.map((part) => part.replace(/[^\w\s]/g, "\\$&")).join(".*");
    const expression = new RegExp(`^${source}$`, "i");
    return { typed, matches: (name: string) => expression.test(name) };
  });
  return listOf(pattern);
}
