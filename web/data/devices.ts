// Turns readings into a table of devices, by a description. What has no value is left out.

import type { Condition } from "../../src/contracts/api.ts";
import { formatReading, instancesOf } from "./format.ts";

export interface Known {
  readonly readings: Readonly<Record<string, number>>;
  readonly facts?: Readonly<Record<string, string>>;
  readonly checks?: readonly Condition[];
}

export interface Field {
  readonly label: string;
  /** The first of these that has a value is shown. */
  readonly metrics?: readonly string[];
  /** In place of metrics: a fact, whose name ends in the instance if there is one. */
  readonly fact?: string;
  /** The fact is cut off where this first stands in it. */
  readonly upTo?: string;
  /** The metric of the whole, of which this is a part. */
  readonly of?: string;
  /** What 0 and 1 mean. */
  readonly words?: readonly [string, string];
  /** Values that are wrong whatever the site's limits are. */
  readonly alarm?: (value: number) => boolean;
  /** Every machine has it, so it does not earn a panel unless it alarms. */
  readonly minor?: boolean;
}

export interface DeviceSpec {
  readonly title: string;
  /** Values that have no instance. */
  readonly figures?: readonly Field[];
  /** `instance` heads the column of names. */
  readonly table?: { readonly instance: string; readonly columns: readonly Field[] };
  /** The check that is unknown while these devices cannot be read. */
  readonly readable?: string;
  /** Needs the page's whole width. */
  readonly wide?: boolean;
}

export interface Value {
  readonly field: Field;
  readonly text: string;
  readonly alarm: boolean;
}

export interface Devices {
  readonly figures: readonly Value[];
  readonly columns: readonly Field[];
  readonly rows: readonly { readonly name: string; readonly values: readonly (Value | undefined)[] }[];
}

/** Undefined where there is nothing to show. */
export function describeDevices(spec: DeviceSpec, known: Known): Devices | undefined {
  const figures = (spec.figures ?? []).flatMap((field) => readField(field, known) ?? []);
  const all = spec.table?.columns ?? [];
  const series = Object.keys(known.readings);
  const names = [...new Set(all.flatMap(({ metrics = [] }) => metrics.flatMap((one) => instancesOf(one, series))))];
  const columns = all.filter((field) => names.some((name) => readField(field, known, name)));
  const rows = names.map((name) => ({ name, values: columns.map((field) => readField(field, known, name)) }));
  const values = [...figures, ...rows.flatMap((row) => row.values)];
  return values.some((value) => value && (value.alarm || !value.field.minor)) ? { figures, columns, rows } : undefined;
}

function readField(field: Field, { readings, facts }: Known, instance?: string): Value | undefined {
  if (field.fact !== undefined) {
    const fact = facts?.[field.fact + (instance ?? "")];
    const text = field.upTo ? fact?.split(field.upTo)[0] : fact;
    return text === undefined ? undefined : { field, text, alarm: false };
  }
  const read = (metric: string): number | undefined =>
    readings[instance === undefined ? metric : `${metric}{${instance}}`];
  const metric = field.metrics?.find((one) => read(one) !== undefined);
  const value = metric === undefined ? undefined : read(metric);
  if (metric === undefined || value === undefined) return undefined;
  if (metric.endsWith(".sensor_fault")) return { field, text: "sensor fault", alarm: true };
  const whole = field.of === undefined ? undefined : read(field.of);
  const text = field.words?.[value] ?? formatReading(metric, value);
  return {
    field,
    text: whole === undefined ? text : `${text} of ${formatReading(metric, whole)}`,
    alarm: field.alarm?.(value) ?? false,
  };
}

export function field(label: string, metric: string, more: Partial<Field> = {}): Field {
  return { label, metrics: [metric], ...more };
}

/** A count or rate that should be 0. */
export function faults(label: string, metric: string): Field {
  return field(label, metric, { alarm: (value) => value > 0 });
}

/** A flag that should be 1. */
export function state(label: string, metric: string, bad: string, good: string): Field {
  return field(label, metric, { words: [bad, good], alarm: (value) => value === 0 });
}
