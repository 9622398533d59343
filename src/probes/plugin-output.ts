// A probe's result as a Nagios plugin prints it: `STATUS: reason | perfdata`, then a line for each finding.

import { oneLine } from "../base/text.ts";
import { type FlavourResult, PROBE_STATUSES, type ProbeResult, type ProbeStatus } from "../contracts/probes.ts";

export interface Figure {
  readonly label: string;
  readonly value: number;
  /** Those that Nagios knows. */
  readonly unit?: "s" | "us" | "B" | "%";
}

/** What any probe has to say, whether or not it is of a site. */
export interface PluginReport {
  readonly status: ProbeStatus;
  readonly summary: string;
  readonly details?: readonly string[];
  readonly figures?: readonly Figure[];
}

const LONGEST_LINE = 1000;
const SHOWN_OUTPUT_LINES = 12;

export function exitStatusOf(status: ProbeStatus): number {
  return PROBE_STATUSES.indexOf(status);
}

export function pluginLines({ status, summary, details = [], figures = [] }: PluginReport): string[] {
  const data = figures.filter(({ value }) => Number.isFinite(value)).map(formatFigure);
  const first = `${status}: ${pluginText(summary)}`;
  return [data.length > 0 ? `${first} | ${data.join(" ")}` : first, ...details.map(pluginText)];
}

export function reportOf(result: ProbeResult): PluginReport {
  const { status, summary, findings, flavours, startedAt, endedAt } = result;
  const seconds = Math.max(0, Date.parse(endedAt) - Date.parse(startedAt)) / 1000;
  return {
    status,
    summary,
    details: [...findings.map((finding) => `${finding.status}: ${finding.message}`), ...flavours.flatMap(outputLines)],
    figures: [...flavours.flatMap(figuresOf), { label: "time", value: seconds, unit: "s" }],
  };
}

function figuresOf({ flavour, latencyUs, bandwidthBytesPerSecond: bandwidth }: FlavourResult): Figure[] {
  const figures: Figure[] = [];
  if (latencyUs !== undefined) figures.push({ label: `${flavour}_latency`, value: latencyUs, unit: "us" });
  if (bandwidth !== undefined) figures.push({ label: `${flavour}_bandwidth`, value: Math.round(bandwidth), unit: "B" });
  return figures;
}

function outputLines({ flavour, status, stage, output = "" }: FlavourResult): string[] {
  const lines = output.split("\n").filter((line) => line.trim() !== "");
  if (status === "OK" || lines.length === 0) return [];
  const title = `Output of ${flavour}${stage === undefined ? "" : `, stage ${stage}`}:`;
  return [title, ...lines.slice(-SHOWN_OUTPUT_LINES).map((line) => `> ${line}`)];
}

/** Nagios reads neither exponents nor, without quotes, a label with a space. */
function formatFigure({ label, value, unit }: Figure): string {
  const digits = value.toLocaleString("en-US", { useGrouping: false, maximumFractionDigits: 3 });
  return `${label.replace(/[^\w.-]/g, "_")}=${digits}${unit ?? ""}`;
}

/** To Nagios, a bar on any line starts performance data. */
function pluginText(text: string): string {
  return oneLine(text, LONGEST_LINE).replaceAll("|", "/");
}
