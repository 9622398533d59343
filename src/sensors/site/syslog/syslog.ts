// The head's syslog sensor. Lines are judged as they come; each round tells how the sensor itself is doing.

import type { Clock } from "../../../base/clock.ts";
import { oneLine, plural } from "../../../base/text.ts";
import { FINDINGS } from "../../../contracts/findings.ts";
import type { CheckResult } from "../../../contracts/health.ts";
import type { Sensor } from "../../../plugins/plugin.ts";
import { LOG_EVENT } from "../../logs/log-events.ts";
import { RuleSet } from "../../logs/rule-set.ts";
import { LineJudge } from "./line-judge.ts";
import { Receiver } from "./receiver.ts";
import type { SyslogSettings } from "./settings.ts";
import { TailedFiles } from "./tailed-files.ts";

export interface SyslogOptions {
  readonly settings: SyslogSettings;
  readonly clock: Clock;
  readonly intervalMs: number;
  /** Where the positions in tailed files are kept. */
  readonly positionsPath: string;
  readonly nodeNames: () => ReadonlySet<string>;
}

const VALID_ROUNDS = 5;

export function syslogSensor({ settings, clock, intervalMs, positionsPath, nodeNames }: SyslogOptions): Sensor {
  const rules = new RuleSet(settings.rules);
  let parts: { judge: LineJudge; receiver: Receiver; files: TailedFiles } | undefined;
  let droppedBefore = 0;
  return {
    kind: "sensor",
    name: "syslog",
    produces: [LOG_EVENT, FINDINGS],
    start(context) {
      const judge = new LineJudge(rules, nodeNames, clock, context);
      const take = (line: string): boolean => judge.take(line);
      const receiver = new Receiver(settings, clock, take);
      parts = { judge, receiver, files: new TailedFiles(settings.files, positionsPath, clock, take) };
      receiver.listen();
    },
    sample(context) {
      if (!parts) return;
      const { judge, receiver, files } = parts;
      const faults = [...receiver.listen(), ...files.faults];
      if (rules.fault) faults.push(rules.fault);
      const dropped = receiver.dropped - droppedBefore;
      if (dropped > 0) faults.push(`dropped ${plural(dropped, "message")} (max_rate is ${settings.max_rate} a second)`);
      droppedBefore = receiver.dropped;

      const { lines, matched, unreadable } = judge.counts;
      const result: CheckResult =
        faults.length > 0
          ? { id: "syslog", status: "warning", message: oneLine(faults.join("; ")) }
          : { id: "syslog", status: "ok", message: `${lines} read, ${matched} matched, ${unreadable} unreadable` };
      context.publish(FINDINGS, { results: [result], validMs: VALID_ROUNDS * intervalMs, failAfter: 1 });
    },
    close() {
      for (const part of Object.values(parts ?? {})) part.close();
    },
  };
}
