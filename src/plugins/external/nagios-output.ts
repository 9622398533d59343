// Reads what a Nagios plugin prints: a line of text, and performance data after a bar, there and in the long output.

import type { Readings } from "../../contracts/readings.ts";

export interface NagiosOutput {
  readonly text: string;
  /** By label. The one value is named after its unit. */
  readonly instances: NonNullable<Readings["instances"]>;
}

const MAX_LABEL_LENGTH = 256;

/** As everywhere in Drover, and in the standard plugins, a prefix of bytes is a power of 1024. */
const UNITS: Readonly<Record<string, readonly [name: string, factor: number]>> = {
  "%": ["percent", 1],
  c: ["total", 1],
  s: ["seconds", 1],
  ms: ["seconds", 1e-3],
  us: ["seconds", 1e-6],
  µs: ["seconds", 1e-6],
  ns: ["seconds", 1e-9],
  B: ["bytes", 1],
};

export function readNagiosOutput(output: string): NagiosOutput {
  const [first = "", ...rest] = output.trimStart().split("\n");
  const [text, data] = atBar(first);
  const [, moreData] = atBar(rest.join("\n"));
  const items = [data, ...moreData.split("\n")].flatMap((line) => [...itemsOf(line)]);
  return { text: text.trim(), instances: Object.fromEntries(items) };
}

function atBar(text: string): [string, string] {
  const bar = text.indexOf("|");
  return bar < 0 ? [text, ""] : [text.slice(0, bar), text.slice(bar + 1)];
}

/** `'label'=value[unit];warn;crit;min;max`. One that has no number, such as `U`, is left out. */
function* itemsOf(line: string): Generator<[string, Record<string, number>]> {
  // Many plugins do not quote a label that has spaces.
  const item = /[\s|]*(?:'((?:[^']|'')+)'|([^\s|=][^=]*))?=(\S*)/gy;
  for (const [, quoted, bare, fields = ""] of line.matchAll(item)) {
    const label = quoted?.replaceAll("''", "'") ?? bare?.trim();
    const reading = readingOf(fields.split(";", 1)[0] ?? "");
    if (label && reading) yield [label.slice(0, MAX_LABEL_LENGTH), reading];
  }
}

function readingOf(field: string): Record<string, number> | undefined {
  // A plugin that sets its own locale may print a decimal comma.
  const match = /^([-+]?(?:\d+(?:[.,]\d+|\.)?|\.\d+)(?:[eE][-+]?\d+)?)([^\d,.]*),?$/.exec(field);
  if (!match) return undefined;
  const [, digits = "", unit = ""] = match;
  const [name, factor] = unitOf(unit);
  const amount = Number(digits.replace(",", "."));
  const value = factor < 1 ? Number((amount * factor).toPrecision(15)) : amount * factor;
  return Number.isFinite(value) ? { [name]: value } : undefined;
}

function unitOf(unit: string): readonly [string, number] {
  const prefix = /^([kKMGTP])i?B$/.exec(unit)?.[1];
  if (prefix) return ["bytes", 1024 ** ("KMGTP".indexOf(prefix.toUpperCase()) + 1)];
  return (Object.hasOwn(UNITS, unit) ? UNITS[unit] : undefined) ?? ["value", 1];
}
