// How grave a state or an event is, by ipmitool's words for it. IPMI itself gives no severity.

import type { Severity } from "../../contracts/events.ts";

// The first that matches decides.
const RULES: readonly (readonly [RegExp, Severity])[] = [
  [/deasserted|transition to ok/i, "info"],
  [/predictive|non-critical|(?<!un)correctable|throttled|degraded|redundancy lost|ac lost|out-of-range/i, "warning"],
  [/log full|parity check in progress|in critical array|config(uration)? error/i, "warning"],
  [/critical|non-recoverable|uncorrectable|fatal|fail(ure|ed)\b|\bfault|\b[isp]err\b|thermal trip|panic/i, "critical"],
];

export function severityOfWords(words: string): Severity {
  const severities = words.split(",").map((part) => RULES.find(([pattern]) => pattern.test(part))?.[1]);
  if (severities.includes("critical")) return "critical";
  return severities.includes("warning") ? "warning" : "info";
}
