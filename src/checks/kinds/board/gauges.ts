// Temperatures and fans. Boards have unwired inputs that read anything, so only a sensor that is named can drain.

import { choice, count, decimal } from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import {
  describeGauge,
  type Gauge,
  isAlarm,
  listFaults,
  type NamePattern,
  namePatterns,
} from "../../../sensors/ipmi/gauge.ts";
import { Hwmon } from "../../../sensors/node/board/hwmon.ts";
import { LocalBmc } from "../../../sensors/node/board/local-bmc.ts";
import {
  type CheckKind,
  type CheckLogic,
  checkKind,
  critical,
  notPresent,
  ok,
  unknown,
  type Verdict,
  warning,
} from "../../check-kind.ts";

const SHARE_MS = 5000;
const BMC_PACE = { everyMs: 60_000 };

interface Rule {
  readonly subject: "temperature" | "fan";
  readonly source?: "auto" | "hwmon" | "ipmi";
  readonly sensors?: readonly NamePattern[];
  /** How many must give a reading above zero. */
  readonly count?: number;
  /** Judges a value by the check's limits in place of the hardware's. */
  readonly limits?: (gauge: Gauge, value: number) => Gauge;
}

const commonKeys = () => ({ source: choice(["auto", "hwmon", "ipmi"]).optional(), sensors: namePatterns().optional() });

export const temperatureCheck: CheckKind = checkKind(
  "temperature",
  () => ({ ...commonKeys(), max_celsius: decimal.optional(), warn_celsius: decimal.optional() }),
  ({ source, sensors, max_celsius: max, warn_celsius: warn }) => {
    if (warn !== undefined && max !== undefined && warn > max) {
      throw new InputError("warn_celsius must not be above max_celsius");
    }
    const limits = (gauge: Gauge, value: number): Gauge => {
      if (max !== undefined && value > max) return { ...gauge, state: "critical", limit: max };
      if (max === undefined && gauge.state === "critical") return gauge;
      if (warn !== undefined && value > warn) return { ...gauge, state: "warning", limit: warn };
      return { ...gauge, state: "ok", limit: undefined };
    };
    const logic = gaugeLogic({
      subject: "temperature",
      source,
      sensors,
      ...((max ?? warn) !== undefined && { limits }),
    });
    return source === "ipmi" ? { ...logic, pace: BMC_PACE } : logic;
  },
);

export const fanCheck: CheckKind = checkKind(
  "fan",
  () => ({ ...commonKeys(), min_rpm: count.optional(), count: count.optional() }),
  ({ source, sensors, min_rpm, count }) => {
    const limits = (gauge: Gauge, value: number): Gauge => {
      if (gauge.unit !== "rpm") return gauge;
      return value < (min_rpm ?? 0) ? { ...gauge, state: "critical", limit: min_rpm } : { ...gauge, state: "ok" };
    };
    const logic = gaugeLogic({ subject: "fan", source, sensors, count, ...(min_rpm !== undefined && { limits }) });
    // A server's fans are nearly always the BMC's.
    return source === "hwmon" ? logic : { ...logic, pace: BMC_PACE };
  },
);

function gaugeLogic(rule: Rule): CheckLogic {
  const { subject, source = "auto" } = rule;
  const required = source === "ipmi" || rule.sensors !== undefined || rule.count !== undefined;
  return {
    start({ machine }) {
      const hwmon = machine.shared(Hwmon);
      const bmc = machine.shared(LocalBmc);
      const readHwmon = hwmon.reader(SHARE_MS);
      const readBmc = bmc.poll.reader(SHARE_MS);
      const judgeAll = (gauges: readonly Gauge[]): Verdict =>
        judge(
          gauges.filter((one) => one.subject === subject),
          rule,
        );
      return () => {
        if (source !== "ipmi" && hwmon.has(subject)) return readHwmon().then(judgeAll);
        const obstacle = source === "hwmon" ? "hwmon has none" : bmc.whyUnusable();
        if (obstacle === undefined) return readBmc().then(judgeAll);
        return required ? unknown(`no ${subject} sensor can be read: ${obstacle}`) : judgeAll([]);
      };
    },
  };
}

function judge(all: readonly Gauge[], { subject, sensors, count, limits }: Rule): Verdict {
  const chosen = all
    .filter(({ name }) => sensors?.some((pattern) => pattern.matches(name)) ?? true)
    .map((gauge) => (limits && isBelieved(gauge) ? limits(gauge, gauge.value) : gauge));
  const listed = (gauges: readonly Gauge[]): string => listFaults(gauges.map(describeGauge));
  const grave = chosen.filter(({ state }) => state === "critical");
  const faulty = chosen.filter(({ state }) => state === "faulty");
  const believed = chosen.filter(isBelieved);
  const turning = believed.filter(({ value }) => value > 0).length;
  if (sensors !== undefined && grave.length > 0) return critical(listed(grave));
  if (count !== undefined && turning + faulty.length < count) {
    return critical(`${plural(turning, "fan")} turning (minimum ${count})`);
  }
  if (sensors !== undefined && faulty.length > 0) return unknown(listed(faulty));
  const silent = sensors?.find((pattern) => !chosen.some((one) => one.state !== "absent" && pattern.matches(one.name)));
  if (silent !== undefined) {
    const others = all.filter(isBelieved).map(({ name }) => name);
    return unknown(`no ${subject} sensor "${silent.typed}" gives a reading; these do: ${others.join(", ") || "none"}`);
  }
  if (chosen.some(isAlarm)) return warning(listed([...grave, ...chosen.filter(({ state }) => state === "warning")]));
  if (limits !== undefined && faulty.length > 0) return warning(listed(faulty));
  const [extreme] = believed.sort((a, b) => (subject === "fan" ? a.value - b.value : b.value - a.value));
  if (extreme === undefined) return faulty.length > 0 ? ok(listed(faulty)) : notPresent(`${subject} sensors`);
  const summary = `${subject === "fan" ? "slowest" : "hottest"} of ${believed.length}: `;
  return ok(summary + listed([{ ...extreme, limit: undefined }, ...faulty]));
}

function isBelieved(gauge: Gauge): gauge is Gauge & { readonly value: number } {
  return gauge.value !== undefined && gauge.state !== "faulty" && gauge.state !== "absent";
}
