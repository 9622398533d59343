// A UPS or a room sensor as a source: one finding `snmp:DEVICE:NAME` for each reading and state.

import type { CheckResult } from "../../../contracts/health.ts";
import type { Source, Values } from "./polling.ts";
import type { SnmpDevice, SnmpReading } from "./settings.ts";
import { type Answer, snmpGet } from "./snmp-get.ts";
import { judgeUpsState, UPS_READINGS, UPS_STATES, type Verdict } from "./ups-mib.ts";

/** What a reading can be, by the unit that ends its name. A probe that is unplugged often says -127 or 6553.5. */
const POSSIBLE: readonly (readonly [unit: string, least: number, most: number])[] = [
  ["_celsius", -60, 150],
  ["_percent", 0, 100],
];

export function snmpSource(device: SnmpDevice): Source {
  const byName = new Map<string, SnmpReading>();
  for (const reading of [...(device.preset ? UPS_READINGS : []), ...device.readings]) {
    // Another OID comes with its own scale.
    byName.set(reading.name, reading.oid ? reading : { ...byName.get(reading.name), ...reading });
  }
  const readings = [...byName.values()];
  const states = device.preset ? UPS_STATES : [];
  const oids = [...new Set([...readings, ...states].flatMap(({ oid }) => oid ?? []))];
  const idOf = (name: string): string => `snmp:${device.name}:${name}`;
  return {
    everyMs: device.every,
    ids: () => [...readings.map(({ name }) => idOf(name)), ...states.map(({ finding }) => idOf(finding))],
    async observe() {
      const answers = await snmpGet(device, oids);
      const answerTo = (oid = ""): Answer => answers.get(oid) ?? `the device left out ${oid}`;
      const values: Values = {};
      const results: CheckResult[] = [];
      const take = (finding: string, name: string, { value, ...verdict }: Verdict & { value?: number }): void => {
        if (value !== undefined) values[name] = value;
        results.push({ id: idOf(finding), ...verdict });
      };
      for (const reading of readings) take(reading.name, reading.name, judgeReading(reading, answerTo(reading.oid)));
      for (const state of states) take(state.finding, state.reading, judgeUpsState(state, answerTo(state.oid), values));
      return { results, instances: { [device.name]: values } };
    },
  };
}

function judgeReading(reading: SnmpReading, answer: Answer): Verdict & { value?: number } {
  if (typeof answer === "string") return { status: "unknown", message: answer };
  const { name, scale = 1 } = reading;
  // 233 times 0.1 is not quite 23.3.
  const value = Number((answer * scale).toPrecision(15));
  const [, least = -Infinity, most = Infinity] = POSSIBLE.find(([unit]) => name.endsWith(unit)) ?? [];
  const isPossible =
    Number.isFinite(value) && value >= (reading.valid_min ?? least) && value <= (reading.valid_max ?? most);
  if (!isPossible) return { status: "unknown", message: `${name} reads ${value}, which is impossible` };
  const limits = [
    ["critical", reading.fail_above, reading.fail_below],
    ["warning", reading.warn_above, reading.warn_below],
  ] as const;
  for (const [status, above = Infinity, below = -Infinity] of limits) {
    if (value > above) return { status, value, message: `${name} is ${value} (limit ${above})` };
    if (value < below) return { status, value, message: `${name} is ${value} (at least ${below} wanted)` };
  }
  return { status: "ok", value, message: `${name} is ${value}` };
}
