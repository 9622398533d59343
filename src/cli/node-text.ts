// Nodes and events as lines for people.

import { formatSize } from "../base/units.ts";
import type { EventRecord, NodeDetail, NodeSummary } from "../contracts/api.ts";
import { table } from "./output.ts";

const percent = (value: number | null | undefined): string => (value == null ? "-" : `${Math.round(value)}%`);

export function nodeTable(nodes: readonly NodeSummary[]): string[] {
  const rows = nodes.map((node) => {
    const [worst, ...others] = node.conditions;
    const wrong = worst && `${worst.id}: ${worst.message}${others.length > 0 ? ` (and ${others.length} more)` : ""}`;
    const load = node.load?.toFixed(2) ?? "-";
    return [
      node.name,
      node.health,
      node.batchState ?? "-",
      percent(node.cpuPercent),
      percent(node.memoryPercent),
      load,
      wrong ?? node.reason ?? "",
    ];
  });
  return table([["NODE", "HEALTH", "BATCH", "CPU", "MEMORY", "LOAD", "NOTE"], ...rows]);
}

export function checkTable({ checks }: Pick<NodeDetail, "checks">): string[] {
  const rows = checks.map(({ id, status, message, applicable }) => [id, applicable === false ? "-" : status, message]);
  return table([["CHECK", "STATUS", "MESSAGE"], ...rows]);
}

/** A series' name ends in its unit. */
export function formatReading(series: string, value: number): string {
  const name = series.replace(/\{.*/s, "");
  if (name.endsWith("_bytes")) return formatSize(value);
  if (name.endsWith("bytes_per_second")) return `${formatSize(value)}/s`;
  if (name.endsWith("_hertz")) return `${Math.round(value / 1e6)} MHz`;
  return name.endsWith("_percent") ? `${value}%` : String(value);
}

/** In the local time zone, as Slurm's logs are. */
export function localTime(iso: string): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

export function eventTable(events: readonly EventRecord[]): string[] {
  return table(
    events.map(({ time, node, severity, type, message }) => [localTime(time), node ?? "-", severity, type, message]),
  );
}
