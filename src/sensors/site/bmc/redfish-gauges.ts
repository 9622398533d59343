// Redfish's sensors as gauges: those of the older Thermal and Power resources, and the newer Sensor ones.

import { type Gauge, type Subject, subjectOf, type Unit } from "../../ipmi/gauge.ts";
import { listAt, numberAt, textAt } from "./redfish-service.ts";

const UNITS = new Map<string | undefined, Unit>([
  ["Cel", "celsius"],
  ["RPM", "rpm"],
  ["{rev}/min", "rpm"],
  ["V", "volts"],
  ["A", "amperes"],
  ["W", "watts"],
  ["%", "percent"],
  ["Percent", "percent"],
]);
const HEALTHS = new Map<string | undefined, Gauge["state"]>([
  ["OK", "ok"],
  ["Warning", "warning"],
  ["Critical", "critical"],
]);
/** Gravest first, each by its older and its newer name. */
const LEVELS = [
  { state: "critical", older: "Fatal", newer: "Fatal" },
  { state: "critical", older: "Critical", newer: "Critical" },
  { state: "warning", older: "NonCritical", newer: "Caution" },
] as const;

export function thermalGauges(thermal: unknown): Gauge[] {
  return [
    ...listAt(thermal, "Temperatures").map((item) => gaugeOf(item, "ReadingCelsius", "celsius")),
    ...listAt(thermal, "Fans").map((item) => gaugeOf(item, "Reading", unitOf(item) ?? "rpm", "fan")),
  ];
}

export function powerGauges(power: unknown): Gauge[] {
  return [
    ...listAt(power, "Voltages").map((item) => gaugeOf(item, "ReadingVolts", "volts")),
    ...listAt(power, "PowerSupplies").map((item) => gaugeOf(item, "LastPowerOutputWatts", "watts")),
  ];
}

/** Also for a fan or a power supply as a part, which has a health and no reading. */
export function sensorGauge(item: unknown, subject?: Subject): Gauge {
  return gaugeOf(item, "Reading", unitOf(item), subject);
}

function unitOf(item: unknown): Unit | undefined {
  return UNITS.get(textAt(item, "ReadingUnits"));
}

function gaugeOf(item: unknown, reading: string, unit: Unit | undefined, subject?: Subject): Gauge {
  const name = textAt(item, "Name") ?? textAt(item, "FanName") ?? textAt(item, "Id") ?? "unnamed";
  const gauge = { name, unit, subject: subject ?? subjectOf(name, unit) };
  const value = numberAt(item, reading);
  const health = HEALTHS.get(textAt(item, "Status", "Health"));
  const state = textAt(item, "Status", "State") ?? "Enabled";
  const resting = state !== "Enabled" && (health ?? "ok") === "ok";
  if (state === "Absent" || resting || (value ?? health) === undefined) return { ...gauge, state: "absent" };
  const crossed = value === undefined ? undefined : crossedLimit(item, value, health);
  const worst = health === "critical" ? health : (crossed?.state ?? health ?? "ok");
  return { ...gauge, value, state: worst, limit: crossed?.limit };
}

function crossedLimit(
  item: unknown,
  value: number,
  health: Gauge["state"] | undefined,
): Pick<Gauge, "state" | "limit"> | undefined {
  for (const { state, older, newer } of LEVELS) {
    const limitOn = (side: string): number =>
      numberAt(item, `${side}Threshold${older}`) ?? numberAt(item, "Thresholds", side + newer, "Reading") ?? Number.NaN;
    const [upper, lower] = [limitOn("Upper"), limitOn("Lower")];
    // Firmware writes 0 for a limit that it lacks, and a fan that is stopped on purpose is below its own.
    if (upper > 0 && value > upper) return { state, limit: upper };
    if (health !== "ok" && value < lower) return { state, limit: lower };
  }
  return undefined;
}
