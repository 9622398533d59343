// Which of an exporter's series a name in the mapping means: `node_cpu_seconds_total{mode=user|nice,cpu!=0}`.

import { InputError } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { matchesWildcard } from "../../../base/wildcard.ts";

export type Labels = ReadonlyMap<string, string>;

export interface Selector {
  readonly metric: string;
  selects(labels: Labels): boolean;
}

export function parseSelector(text: string): Selector {
  const [, metric, inner = ""] = /^([a-z_:][\w:]*)(?:\{(.*)\})?$/i.exec(text) ?? [];
  const wrong = new InputError(`expected a metric, or one such as 'name{label=a|b*}', not "${oneLine(text, 60)}"`);
  if (metric === undefined) throw wrong;
  const conditions = (inner === "" ? [] : inner.split(",")).map((condition) => {
    const [, label, operator, values] = /^\s*(\w+)\s*(!?=)(?!~)\s*"?(.*?)"?\s*$/.exec(condition) ?? [];
    if (label === undefined || values === undefined) throw wrong;
    const patterns = values.split("|");
    return (labels: Labels) =>
      patterns.some((one) => matchesWildcard(one, labels.get(label) ?? "")) === (operator === "=");
  });
  return { metric, selects: (labels) => conditions.every((holds) => holds(labels)) };
}
