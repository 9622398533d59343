// Reads Prometheus's text format.

import { DroverError } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import type { Labels } from "./selector.ts";

export interface ExposedSeries {
  /** Its name and labels as they were written. */
  readonly id: string;
  readonly labels: Labels;
  readonly value: number;
  readonly isCounter: boolean;
}

const TYPE = /^#[ \t]+TYPE[ \t]+(\S+)[ \t]+(\S+)/;
const NAME = /^[a-z_:][\w:]*(?=[ \t{])/i;
const LABEL = /[ \t]*(\w+)[ \t]*=[ \t]*"((?:[^"\\]|\\.)*)"[ \t]*,?/y;
const VALUE = /^[ \t]*([+-]?(?:nan|inf|[\d.]+(?:e[+-]?\d+)?))(?:[ \t]+-?[\d.]+)?$/i;
const MAX_LINE = 65_536;

/** Gives the series of the `wanted` metrics. A value that is not finite is NaN. */
export function parseExposition(text: string, wanted: ReadonlySet<string>): Map<string, ExposedSeries[]> {
  const metrics = new Map<string, ExposedSeries[]>();
  const types = new Map<string, string>();
  const lines = text.split("\n");
  for (const [index, written] of lines.entries()) {
    const line = written.trim();
    const refuse = (cause: string): never => {
      throw new DroverError(`line ${index + 1} ${cause}: ${oneLine(line, 60)}`);
    };
    if (line.length > MAX_LINE) refuse(`is longer than ${MAX_LINE} characters`);
    const [, typed, type] = TYPE.exec(line) ?? [];
    if (typed !== undefined && type !== undefined && wanted.has(typed)) types.set(typed, type);
    if (line === "" || line.startsWith("#")) continue;
    const name = NAME.exec(line)?.[0] ?? refuse("is not a metric");
    if (index === lines.length - 1) refuse("is cut short");
    if (!wanted.has(name)) continue;

    const { labels, end } = readLabels(line, name.length) ?? refuse("has labels that cannot be read");
    const value = VALUE.exec(line.slice(end))?.[1] ?? refuse("has no number");
    const isCounter = types.get(name) === "counter" || (types.get(name) !== "gauge" && name.endsWith("_total"));
    const series = metrics.get(name) ?? [];
    series.push({ id: line.slice(0, end), labels, value: Number(value), isCounter });
    metrics.set(name, series);
  }
  return metrics;
}

function readLabels(line: string, start: number): { labels: Labels; end: number } | undefined {
  const labels = new Map<string, string>();
  if (line[start] !== "{") return { labels, end: start };
  let end = start + 1;
  LABEL.lastIndex = end;
  for (let pair = LABEL.exec(line); pair; pair = LABEL.exec(line)) {
    const [, label = "", escaped = ""] = pair;
    labels.set(
      label,
      escaped.replace(/\\(.)/g, (_, character) => (character === "n" ? "\n" : character)),
    );
    end = LABEL.lastIndex;
  }
  return line[end] === "}" ? { labels, end: end + 1 } : undefined;
}
