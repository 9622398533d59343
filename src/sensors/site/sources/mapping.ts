// The table that turns another monitor's metrics into Drover's: each row is a name, and an expression over theirs.

import { InputError } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { adFromObject, compileRule, type Expression, numberOf } from "../../../classad/index.ts";
import type { NodeHardware } from "../../../contracts/observed.ts";

export const JOINS = ["sum", "mean", "min", "max", "count"] as const;
export type Join = (typeof JOINS)[number];

export interface Formula {
  readonly expression: Expression;
  /** The other monitor's metrics that it reads. */
  readonly inputs: readonly string[];
}

export interface MappingRow {
  /** A series, or a key of HARDWARE. */
  readonly name: string;
  readonly from: Formula;
  /** For exporters: the label whose values are the instances. */
  readonly by?: string;
  /** For exporters: what stands for several series. Default: their sum. */
  readonly join?: Join;
  /** For exporters: the text of this label is read in place of the value. */
  readonly label?: string;
}

export type Mapping = readonly MappingRow[];

export const HARDWARE: ReadonlyMap<string, { readonly key: keyof NodeHardware; readonly isText: boolean }> = new Map([
  ["hardware.cpu_model", { key: "cpuModel", isText: true }],
  ["hardware.cpu_vendor", { key: "cpuVendor", isText: true }],
  ["hardware.cpu_mhz", { key: "cpuMhz", isText: false }],
  ["hardware.bogomips", { key: "bogomips", isText: false }],
  ["hardware.sockets", { key: "sockets", isText: false }],
  ["hardware.cores", { key: "cores", isText: false }],
  ["hardware.architecture", { key: "architecture", isText: true }],
  ["hardware.os_name", { key: "osName", isText: true }],
  ["hardware.os_release", { key: "osRelease", isText: true }],
  ["hardware.kernel", { key: "kernel", isText: true }],
  ["hardware.gpu_model", { key: "gpuModel", isText: true }],
]);

/** Its group, its name within that, and its instance if it has one. */
export const SERIES_NAME = /^([a-z]\w{0,31}(?:\.[a-z]\w{0,31}){0,2})\.([a-z]\w{0,63})(?:\{(\P{Cc}{1,256})\})?$/u;

const MAX_TEXT = 200;

export function compileFormula(text: string): Formula {
  const expression = compileRule(text);
  const dotted = expression.references.find((path) => path.length > 1);
  if (dotted) throw new InputError(`a name with a dot needs single quotes: '${oneLine(dotted.join("."), 60)}'`);
  return { expression, inputs: [...new Set(expression.references.flat())] };
}

/** A site's row replaces the built-in one of the same name. */
export function extendMapping(builtIn: Mapping, own: Mapping): Mapping {
  return [...builtIn.filter(({ name }) => !own.some((row) => row.name === name)), ...own];
}

/** Undefined where a missing input leaves it open, or it is neither text nor a finite number. */
export function evaluate(formula: Formula, inputs: Record<string, number | string>): number | string | undefined {
  const value = formula.expression.evaluate(adFromObject(inputs));
  if (typeof value === "string") return value;
  const number = numberOf(value);
  return Number.isFinite(number) ? number : undefined;
}

/** Shares and rates are cut to what the agent gives, which also keeps the archive small. */
export function rounded(series: string, value: number): number {
  const [name = ""] = series.split("{", 1);
  if (/_bytes(_per_second)?$/.test(name)) return Math.round(value);
  return name.endsWith("_percent") ? Math.round(value * 100) / 100 : value;
}

/** `values` are by the names of rows. */
export function hardwareOf(values: ReadonlyMap<string, number | string>): NodeHardware {
  const hardware: Record<string, number | string> = {};
  for (const [name, { key, isText }] of HARDWARE) {
    const value = values.get(name) ?? "";
    const text = oneLine(String(value), MAX_TEXT);
    if (isText && text !== "") hardware[key] = text;
    else if (!isText && Number(value) > 0) hardware[key] = Number(value);
  }
  return hardware;
}
