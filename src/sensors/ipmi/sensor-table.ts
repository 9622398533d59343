// Reads ipmitool's tables of sensors: those of `sdr elist`, `sdr` and `sensor`.

import { oneLine } from "../../base/text.ts";
import { type Gauge, isAlarm, subjectOf, type Unit, vetted } from "./gauge.ts";
import { severityOfWords } from "./wording.ts";

const UNITS = new Map<string, Unit>([
  ["degrees C", "celsius"],
  ["RPM", "rpm"],
  ["Volts", "volts"],
  ["Amps", "amperes"],
  ["Watts", "watts"],
  ["percent", "percent"],
]);
const STATUS = /^(ok|n[sa]|[lu]?(nc|cr|nr)|0x[0-9a-f]{4})$/;
// The entities of the IPMI specification whose sensors are often called just "Status".
const ENTITIES: Readonly<Record<number, Gauge["subject"]>> = { 10: "power", 19: "power", 29: "fan", 30: "fan" };

/** Throws if no row can be read. Other lines are skipped, since ipmitool mixes its remarks in. */
export function parseSensorTable(text: string): Gauge[] {
  const gauges = text.split("\n").flatMap((line) => parseRow(line.split("|").map((cell) => cell.trim())) ?? []);
  if (gauges.length === 0) throw new Error(`ipmitool listed no sensors: "${oneLine(text, 100)}"`);
  return vetted(gauges);
}

/** `sdr elist` has states in words, and no limits. This adds the crossed ones from `sensor`, a slower listing. */
export async function withLimits(gauges: Gauge[], listSensors: () => Promise<string>): Promise<Gauge[]> {
  if (!gauges.some((gauge) => isAlarm(gauge) && gauge.value !== undefined)) return gauges;
  const detailed = await listSensors()
    .then(parseSensorTable)
    .catch((): Gauge[] => []);
  return gauges.map((gauge) => {
    const same = detailed.find(({ name, state }) => name === gauge.name && state === gauge.state);
    return same?.limit === undefined ? gauge : { ...gauge, limit: same.limit };
  });
}

function parseRow(cells: readonly string[]): Gauge | undefined {
  const [name = "", second = "", third = "", fourth = "", fifth = ""] = cells;
  if (cells.length === 3) return gaugeOf(name, second, third);
  if (cells.length === 5) {
    const gauge = gaugeOf(name, fifth, third);
    return gauge?.subject === "other" ? { ...gauge, subject: ENTITIES[Number.parseInt(fourth, 10)] ?? "other" } : gauge;
  }
  const gauge = cells.length === 10 ? gaugeOf(name, `${second} ${third}`, fourth) : undefined;
  return gauge && isAlarm(gauge) ? withCrossedLimit(gauge, fourth, cells.slice(4).map(Number)) : gauge;
}

function gaugeOf(name: string, reading: string, status: string): Gauge | undefined {
  if (!STATUS.test(status)) return undefined;
  const [, number, unitName = "", words] = /^(-?\d+(?:\.\d+)?) ([^,]+)(?:, (.*))?$/.exec(reading) ?? [];
  const unit = UNITS.get(unitName);
  const gauge = { name, subject: subjectOf(name, unit), unit };
  if (status === "ns" || status === "na") return { ...gauge, state: "absent" };
  const value = number === undefined ? undefined : Number(number);
  if (/(cr|nr)$/.test(status)) return { ...gauge, value, state: "critical" };
  if (status.endsWith("nc")) return { ...gauge, value, state: "warning" };
  // ipmitool calls every readable discrete sensor "ok", whatever its state.
  const remark = number === undefined ? reading : words;
  const severity = severityOfWords(remark ?? "");
  return severity === "info" ? { ...gauge, value, state: "ok" } : { ...gauge, value, state: severity, remark };
}

/** `limits` are the lower non-recoverable, critical and non-critical ones, then the upper ones in reverse. */
function withCrossedLimit(gauge: Gauge, status: string, limits: readonly number[]): Gauge {
  // `sensor` mistakes the state bits of a discrete sensor that also has a reading for crossed limits.
  if (limits.every(Number.isNaN)) return { ...gauge, state: "ok" };
  const level = ["nr", "cr", "nc"].indexOf(status);
  const { value = Number.NaN } = gauge;
  const [lower = Number.NaN, upper = Number.NaN] = [limits[level], limits[5 - level]];
  if (value <= lower) return { ...gauge, limit: lower };
  return value >= upper ? { ...gauge, limit: upper } : gauge;
}
