// Whether the disks think themselves healthy, and limits on their defects and wear.

import { count, decimal, listOf, parsedValue, percent } from "../../../base/config-values.ts";
import { plural } from "../../../base/text.ts";
import { listFaults } from "../../../sensors/ipmi/gauge.ts";
import { Disks, SMART_EVERY_MS } from "../../../sensors/node/board/smart.ts";
import type { SmartReport } from "../../../sensors/node/board/smart-report.ts";
import { type CheckKind, checkKind, critical, notPresent, ok, unknown, type Verdict } from "../../check-kind.ts";

const SHARE_MS = 60_000;

const LIMITS = [
  { key: "max_reallocated", reading: "reallocated_sectors", unit: "", label: "reallocated sectors" },
  { key: "max_pending", reading: "pending_sectors", unit: "", label: "pending sectors" },
  { key: "max_media_errors", reading: "media_errors", unit: "", label: "media errors" },
  { key: "max_wear", reading: "wear_percent", unit: "%", label: "wear" },
  { key: "max_celsius", reading: "temperature_celsius", unit: " C", label: "temperature" },
] as const;

type Wanted = { readonly [Key in (typeof LIMITS)[number]["key"]]?: number } & { readonly devices?: readonly string[] };

export const smartCheck: CheckKind = checkKind(
  "smart",
  () => ({
    devices: listOf(
      parsedValue("a disk such as sda or nvme0", (typed) => /^(?:\/dev\/)?(sd[a-z]+|nvme\d+)(n\d+)?$/.exec(typed)?.[1]),
    ).optional(),
    max_reallocated: count.optional(),
    max_pending: count.optional(),
    max_media_errors: count.optional(),
    max_wear: percent.optional(),
    max_celsius: decimal.optional(),
  }),
  (wanted) => ({
    pace: { everyMs: SMART_EVERY_MS, failAfter: 1, clearAfter: 1 },
    start({ machine }, control) {
      const disks = machine.shared(Disks);
      let read = disks.poll.reader(SHARE_MS);
      // Whoever has replaced a disk need not wait half an hour.
      control.onClear(() => {
        read = disks.poll.reader(0);
      });
      return () => {
        if (disks.names().length === 0 && wanted.devices === undefined) return notPresent("disks with SMART");
        return read().then((reports) => judge(reports, wanted));
      };
    },
  }),
);

function judge(reports: ReadonlyMap<string, SmartReport>, wanted: Wanted): Verdict {
  const faults: string[] = [];
  const doubts: string[] = [];
  const skipped: string[] = [];
  let healthy = 0;
  for (const name of wanted.devices ?? reports.keys()) {
    const report = reports.get(name);
    if (report === undefined) {
      faults.push(`${name} is missing`);
    } else if (report.kind === "read") {
      faults.push(...[...report.failures, ...excesses(report.values, wanted)].map((fault) => `${name}: ${fault}`));
      healthy++;
    } else {
      const matters = report.kind === "unreadable" || (report.kind === "unavailable" && wanted.devices !== undefined);
      (matters ? doubts : skipped).push(`${name}: ${report.why}`);
    }
  }
  if (faults.length > 0) return critical(listFaults(faults));
  if (doubts.length > 0) return unknown(listFaults(doubts));
  return ok(`${plural(healthy, "healthy disk")}${skipped.length > 0 ? `; not read: ${listFaults(skipped)}` : ""}`);
}

function excesses(values: Readonly<Record<string, number>>, wanted: Wanted): string[] {
  return LIMITS.flatMap(({ key, reading, unit, label }) => {
    const [value, limit] = [values[reading], wanted[key]];
    if (value === undefined || limit === undefined || value <= limit) return [];
    return [`${label} ${value}${unit} (limit ${limit}${unit})`];
  });
}
