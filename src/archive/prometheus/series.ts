// Series as Prometheus names them. A scrape and remote write are both made from these.

import { HEAD } from "../../contracts/envelope.ts";

export interface Family {
  readonly name: string;
  readonly type: "gauge" | "counter" | "untyped";
  readonly help: string;
}

export type Labels = Readonly<Record<string, string>>;

/** Without its node, so that all nodes share it. */
export interface PromSeries {
  readonly family: Family;
  readonly labels: Labels;
  /** The labels as a scrape has them, without braces. */
  readonly labelText: string;
  readonly key: string;
  /** From Drover's unit to that of the name. */
  readonly scale: number;
}

/** Values of one node, or of HEAD. */
export interface Sheet {
  readonly node: string;
  readonly series: readonly PromSeries[];
  readonly values: ArrayLike<number>;
}

// Jobs bring new series for ever.
const MAX_REMEMBERED = 50_000;

/** Makes each value once. Forgets all when it has too many. */
export class Memo<Value> {
  private readonly known = new Map<string, Value>();

  get(key: string, make: (key: string) => Value): Value {
    let value = this.known.get(key);
    if (value !== undefined) return value;
    if (this.known.size >= MAX_REMEMBERED) this.known.clear();
    value = make(key);
    this.known.set(key, value);
    return value;
  }
}

export function promSeries(family: Family, labels: Labels = {}, scale = 1): PromSeries {
  const text = labelText(labels);
  return { family, labels, labelText: text, key: `${family.name}{${text}}`, scale };
}

export function nodeLabel(node: string): Labels {
  return node === HEAD ? {} : { node };
}

export function labelText(labels: Labels): string {
  const escaped = (value: string): string => value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  return Object.entries(labels)
    .map(([name, value]) => `${name}="${escaped(value)}"`)
    .join(",");
}
