// The `ups` preset: the standard UPS-MIB of RFC 1628. Pure.

import type { CheckResult } from "../../../contracts/health.ts";
import type { Values } from "./polling.ts";
import type { SnmpReading } from "./settings.ts";
import type { Answer } from "./snmp-get.ts";

export type Verdict = Omit<CheckResult, "id">;

/** An object that is one of a few states. It gives a finding, and a reading that is 1 in the `raised` states. */
export interface UpsState {
  readonly finding: string;
  readonly reading: string;
  readonly oid: string;
  readonly raised: readonly number[];
  readonly verdicts: Readonly<Record<number, Verdict>>;
}

const UPS_OBJECTS = "1.3.6.1.2.1.33.1";

export const UPS_READINGS: readonly SnmpReading[] = [
  { name: "charge_percent", oid: `${UPS_OBJECTS}.2.4.0` },
  // In minutes. Some devices say "not known" with a huge number.
  { name: "remaining_seconds", oid: `${UPS_OBJECTS}.2.3.0`, scale: 60, valid_min: 0, valid_max: 30 * 86_400 },
];

export const UPS_STATES: readonly UpsState[] = [
  {
    finding: "power",
    reading: "on_battery",
    oid: `${UPS_OBJECTS}.4.1.0`,
    raised: [5],
    verdicts: {
      2: { status: "critical", message: "the output is off" },
      3: { status: "ok", message: "on mains" },
      4: { status: "warning", message: "on bypass: the load is not protected" },
      5: { status: "critical", message: "on battery" },
      6: { status: "ok", message: "on mains, raising a low voltage" },
      7: { status: "ok", message: "on mains, reducing a high voltage" },
    },
  },
  {
    finding: "battery",
    reading: "low_battery",
    oid: `${UPS_OBJECTS}.2.1.0`,
    raised: [3, 4],
    verdicts: {
      2: { status: "ok", message: "the battery is normal" },
      3: { status: "critical", message: "the battery is low" },
      4: { status: "critical", message: "the battery is depleted" },
    },
  },
];

/** `values` are the device's other readings, which tell how urgent it is. */
export function judgeUpsState(state: UpsState, answer: Answer, values: Values): Verdict & { value?: number } {
  if (typeof answer === "string") return { status: "unknown", message: answer };
  const verdict = state.verdicts[answer];
  if (!verdict) return { status: "unknown", message: `${state.oid} is ${answer}, which names no known state` };
  const { charge_percent: charge, remaining_seconds: seconds } = values;
  const parts = [
    verdict.message,
    ...(charge === undefined ? [] : [`${charge}% charged`]),
    ...(seconds === undefined ? [] : [`${Math.floor(seconds / 60)} min left`]),
  ];
  return { status: verdict.status, message: parts.join(", "), value: Number(state.raised.includes(answer)) };
}
