// The head's schedule of probes, and their results, for people.

import { oneLine } from "../base/text.ts";
import { formatDuration, formatMicroseconds, formatRate } from "../base/units.ts";
import type { ScheduledProbe } from "../contracts/probe-schedule.ts";
import type { ProbeResult } from "../contracts/probes.ts";
import { reportOf } from "../probes/plugin-output.ts";
import { localTime } from "./node-text.ts";
import { table } from "./output.ts";

export function scheduleTable(rows: readonly ScheduledProbe[], now: number): string[] {
  const cells = rows.map((row) => {
    const { result, expired } = row;
    const status = result === null ? "-" : `${result.status}${expired ? ", expired" : ""}`;
    const age = result === null ? "-" : `${formatDuration(now - Date.parse(result.endedAt))} ago`;
    return [serviceOf(row), row.probe, status, age, nextOf(row, now), result === null ? "" : findingOf(result)];
  });
  return table([["SERVICE", "PROBE", "STATUS", "ENDED", "NEXT", "FOUND"], ...cells]);
}

export function historyTable(results: readonly ProbeResult[]): string[] {
  const cells = results.map((result) => {
    const { probe, status, endedAt, recordedBy = "the head" } = result;
    return [localTime(endedAt), serviceOf(result), probe, status, recordedBy, findingOf(result)];
  });
  return table([["ENDED", "SERVICE", "PROBE", "STATUS", "BY", "FOUND"], ...cells]);
}

/** Every finding, and the output of each stage that failed. */
export function failureLines(rows: readonly ScheduledProbe[]): string[] {
  return rows.flatMap(({ result }) => {
    const details = result === null ? [] : (reportOf(result).details ?? []);
    if (result === null || details.length === 0) return [];
    return ["", oneLine(`${result.probe} of ${serviceOf(result)}:`), ...details.map((line) => `  ${oneLine(line)}`)];
  });
}

function serviceOf({ site, host }: Pick<ProbeResult, "site" | "host">): string {
  return host === "" || host === site ? site : `${site}/${host}`;
}

function nextOf({ state, why, nextAt }: ScheduledProbe, now: number): string {
  const wait = nextAt === null ? "" : formatDuration(Date.parse(nextAt) - now);
  if (state === "waiting") return `in ${wait}`;
  const word = state === "downtime" ? `downtime for ${wait}` : state;
  return why === "" ? word : `${word}: ${oneLine(why, 80)}`;
}

/** The figures say more of a good run than its summary does. */
function findingOf({ status, summary, flavours }: ProbeResult): string {
  const figures = flavours.flatMap(({ flavour, latencyUs, bandwidthBytesPerSecond: bandwidth }) =>
    latencyUs === undefined || bandwidth === undefined
      ? []
      : `${flavour} ${formatMicroseconds(latencyUs)}, ${formatRate(bandwidth)}`,
  );
  return status === "OK" && figures.length > 0 ? figures.join("; ") : oneLine(summary, 200);
}
