// A ClassAd expression over the latest readings. One that a missing reading leaves undecided is unknown.

import type { Clock } from "../../base/clock.ts";
import { parsedValue } from "../../base/config-values.ts";
import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";
import { adFromObject, compileRule, type Expression, formatValue, truthOf } from "../../classad/index.ts";
import { type CheckKind, checkKind, ok, unknown, type Verdict } from "../check-kind.ts";
import type { LatestReadings } from "../latest-readings.ts";

type Path = readonly string[];
type Tree = Record<string, unknown>;

interface Rule {
  readonly status: "critical" | "warning";
  readonly expression: Expression;
}

export const expressionCheck: CheckKind = checkKind(
  "expression",
  () => {
    const expression = parsedValue("an expression", compileRule).optional();
    return { fail_when: expression, warn_when: expression };
  },
  ({ fail_when, warn_when }) => {
    const rules: Rule[] = [];
    if (fail_when) rules.push({ status: "critical", expression: fail_when });
    if (warn_when) rules.push({ status: "warning", expression: warn_when });
    if (rules.length === 0) throw new InputError("an expression check needs fail_when or warn_when");
    const spelt = rules.flatMap(({ expression }) => expression.references);
    const paths = [...new Map(spelt.map((path) => [spell(path), path])).values()];
    const groups = [...new Set(paths.map(groupOf))];
    const names = paths.filter((path) => groupOf(path) === "process").flatMap((path) => path.slice(1, 2));
    return {
      sensors: groups,
      warmUp: true,
      processes: names.map((name) => ({ name, enough: Number.POSITIVE_INFINITY })),
      fromReadings: { groups, judge: (readings, clock) => judge(rules, paths, groups, readings, clock) },
      start: (node) => () => judge(rules, paths, groups, node.readings, node.machine.clock),
    };
  },
);

export function groupOf([first = ""]: Path): string {
  return first.toLowerCase();
}

function judge(rules: Rule[], paths: Path[], groups: string[], readings: LatestReadings, clock: Clock): Verdict {
  const tree = treeOf(readings, groups);
  const ad = adFromObject(tree);
  for (const { status, expression } of rules) {
    const value = expression.evaluate(ad, undefined, clock);
    const truth = truthOf(value);
    if (truth === false) continue;
    const rule = oneLine(expression.source, 200);
    const missing = expression.references.find((path) => valueAt(tree, path) === undefined);
    if (truth !== true && missing) return unknown(readings.explainMissing(groupOf(missing), spell(missing)));
    const seen = describe(tree, expression.references);
    if (truth === true) return { status, message: seen ? `${seen} (${rule})` : `${rule} is true` };
    return unknown(`${rule} gives ${formatValue(value)}, not true or false${seen && `; ${seen}`}`);
  }
  return ok(describe(tree, paths) || "no condition holds");
}

/** A group's values and instances side by side. The group `gpu.ecc` lies inside `gpu`. */
export function treeOf(readings: LatestReadings, groups: readonly string[]): Tree {
  const tree: Tree = Object.create(null);
  for (const group of readings.names()) {
    const steps = group.split(".");
    const found = groups.includes(groupOf(steps)) ? readings.get(group) : undefined;
    if (found === undefined) continue;
    let branch = tree;
    for (const step of steps) {
      const next: Tree = Object.assign(Object.create(null), branch[step]);
      branch[step] = next;
      branch = next;
    }
    Object.assign(branch, found.values, found.instances);
  }
  return tree;
}

/** As the language does it: the exact spelling, else any letter case. */
function valueAt(tree: Tree, path: Path): unknown {
  let value: unknown = tree;
  for (const step of path) {
    if (typeof value !== "object" || value === null) return undefined;
    const keys = Object.hasOwn(value, step) ? [step] : Object.keys(value);
    const key = keys.find((candidate) => candidate.toLowerCase() === step.toLowerCase());
    value = key === undefined ? undefined : Reflect.get(value, key);
  }
  return value;
}

function describe(tree: Tree, paths: readonly Path[]): string {
  const seen: string[] = [];
  for (const path of paths) {
    const value = valueAt(tree, path);
    if (typeof value !== "number") continue;
    const readable = /_bytes$/i.test(path.at(-1) ?? "") && value >= 1024 ? ` = ${formatSize(value)}` : "";
    seen.push(`${spell(path)} is ${value}${readable}`);
  }
  return oneLine(seen.join(", "), 280);
}

function spell([first = "", ...rest]: Path): string {
  return first + rest.map((step) => (/^[a-z_]\w*$/i.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`)).join("");
}
