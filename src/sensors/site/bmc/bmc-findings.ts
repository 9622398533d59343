// Judges one BMC's sensors by the BMC's own limits, as one result for each subject.

import { oneLine, plural } from "../../../base/text.ts";
import type { CheckResult } from "../../../contracts/health.ts";
import { describeGauge, type Gauge, isAlarm, listFaults, SUBJECTS, type Subject } from "../../ipmi/gauge.ts";
import type { BmcState, BmcTarget } from "./bmc-client.ts";

// After so many polls of a running node, a sensor that fell silent in alarm is taken to be removed.
const SILENT_POLLS = 10;

export class BmcFindings {
  /** The sensors that were in alarm when they last gave a reading. */
  private readonly alarms = new Map<string, { subject: Subject; silentPolls: number }>();
  private everRead = false;

  constructor(private readonly rules: Pick<BmcTarget, "drain_on" | "ignore">) {}

  judge({ gauges, poweredOn }: BmcState): CheckResult[] {
    this.everRead = true;
    const watched = gauges
      .filter(({ name }) => !this.rules.ignore?.some((pattern) => pattern.matches(name)))
      // A node that is off has still fans and no voltages.
      .filter(({ subject }) => poweredOn !== false || subject === "temperature");
    for (const [name, alarm] of this.alarms) {
      alarm.silentPolls = poweredOn === false ? 1 : alarm.silentPolls + 1;
      if (alarm.silentPolls > SILENT_POLLS) this.alarms.delete(name);
    }
    for (const gauge of watched) {
      if (isAlarm(gauge)) this.alarms.set(gauge.name, { subject: gauge.subject, silentPolls: 0 });
      else if (gauge.state === "ok") this.alarms.delete(gauge.name);
    }
    // Nothing is said of what cannot be seen, so a fault from before a restart of the head stands until it expires.
    const judged = SUBJECTS.filter(
      (subject) => poweredOn !== false || subject === "temperature" || this.inAlarm(subject),
    );
    return judged.map((subject) => {
      const [status, message] = this.verdict(
        subject,
        watched.filter((gauge) => gauge.subject === subject),
      );
      return { id: `bmc-${subject}`, status, message: oneLine(message) };
    });
  }

  /** While the BMC cannot be read: keeps standing whatever may be at fault. */
  doubts(): CheckResult[] {
    const doubted = SUBJECTS.filter((subject) => !this.everRead || this.inAlarm(subject));
    return doubted.map((subject) => ({ id: `bmc-${subject}`, status: "unknown", message: "the BMC cannot be read" }));
  }

  private inAlarm(subject: Subject): boolean {
    return [...this.alarms.values()].some((alarm) => alarm.subject === subject);
  }

  private verdict(subject: Subject, gauges: readonly Gauge[]): [CheckResult["status"], string] {
    const listed = (some: readonly Gauge[]): string => listFaults(some.map(describeGauge));
    const inState = (wanted: Gauge["state"]): Gauge[] => gauges.filter(({ state }) => state === wanted);
    const draining = inState("critical").filter(({ name }) => this.rules.drain_on?.some((one) => one.matches(name)));
    if (draining.length > 0) return ["critical", listed(draining)];
    const silent = [...this.alarms].find(([, alarm]) => alarm.subject === subject && alarm.silentPolls > 0);
    if (silent !== undefined) return ["unknown", `${silent[0]} was in alarm, and now gives no usable reading`];
    const wrong = [...inState("critical"), ...inState("warning"), ...inState("faulty")];
    if (wrong.length > 0) return ["warning", listed(wrong)];
    const good = inState("ok").length;
    return ["ok", good === 0 ? "not present" : `${plural(good, "sensor")} within the BMC's limits`];
  }
}
