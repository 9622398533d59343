// Functions that match and replace regular expressions.

import { fromBytes, toBytes } from "../bytes.ts";
import { Budget } from "../limits.ts";
import { patternFor } from "../regex/pattern.ts";
import type { Node } from "../syntax.ts";
import { ERROR, type Evaluator, isList, type Value } from "../values.ts";
import { allStrings, type Builtin, type Builtins, undefinedFirst } from "./builtin.ts";

const LONGEST_FIXED = 1000;
/** Steps for each character of such a pattern, which the cache nearly always has. */
const FIXED_COST = 10;

/** True at the first item that matches; otherwise undefined if an item was. */
export function matchesAny(source: Value, items: Value, options: Value, budget: Budget): Value {
  if (typeof source !== "string" || typeof options !== "string" || !isList(items)) return ERROR;
  const pattern = patternFor(source, options, budget);
  if (pattern === undefined) return ERROR;
  for (const item of items) {
    if (item === undefined) continue;
    if (typeof item !== "string") return ERROR;
    if (pattern.test(toBytes(item), budget)) return true;
  }
  return items.includes(undefined) ? undefined : false;
}

/** `regexp` with a pattern and options that are written out, which are then read only once. Else undefined. */
export function withFixedPattern(args: readonly Node[], [, subject]: readonly Evaluator[]): Evaluator | undefined {
  const textOf = (node: Node | undefined): Value => (node?.kind === "literal" ? node.value : undefined);
  const source = textOf(args[0]);
  const options = args.length === 2 ? "" : textOf(args[2]);
  if (typeof source !== "string" || typeof options !== "string" || args.length > 3 || !subject) return undefined;
  if (source.length > LONGEST_FIXED) return undefined;
  // Only the native form is kept here: the other is large, and its cache has a bound.
  const native = patternFor(source, options, new Budget())?.native;
  return (scope, evaluation) => {
    const text = subject(scope, evaluation);
    if (typeof text !== "string") return text === undefined ? undefined : ERROR;
    const bytes = toBytes(text);
    const found = native?.test(bytes, evaluation);
    if (found !== undefined) return found;
    evaluation.spend(source.length * FIXED_COST);
    return patternFor(source, options, new Budget())?.test(bytes, evaluation) ?? ERROR;
  };
}

/** Fills in `\0` to `\9`. */
function expand(template: string, text: string, bounds: readonly number[], budget: Budget): string {
  budget.spend(template.length);
  return template.replace(/\\(\d)/g, (_, digit: string) => {
    const group = text.slice(bounds[2 * Number(digit)], bounds[2 * Number(digit) + 1]);
    budget.spend(group.length);
    return group;
  });
}

/** The option `f` keeps the text around the matches, and `g` replaces every match. */
function replacing(impliedOptions: string): Builtin {
  return undefinedFirst(3, 4, (args, budget) => {
    if (!allStrings(args)) return ERROR;
    const [source = "", subject = "", replacement = "", given = ""] = args;
    const options = impliedOptions + given;
    const pattern = patternFor(source, options, budget);
    if (pattern === undefined) return ERROR;
    const text = toBytes(subject);
    const template = toBytes(replacement);
    const keepsRest = options.includes("f");
    const repeats = options.includes("g");
    let result = "";
    let copied = 0;
    let bounds = pattern.find(text, 0, budget);
    if (bounds && template.match(/\\\d/g)?.some((group) => Number(group[1]) > pattern.groups)) return ERROR;
    while (bounds !== undefined) {
      const [start = 0, end = 0] = bounds;
      result += (keepsRest ? text.slice(copied, start) : "") + expand(template, text, bounds, budget);
      copied = end;
      bounds = repeats ? pattern.find(text, end === start ? end + 1 : end, budget) : undefined;
    }
    return fromBytes(keepsRest ? result + text.slice(copied) : result);
  });
}

export const patternFunctions = (): Builtins => ({
  regexp: undefinedFirst(2, 3, ([source, text, options = ""], budget) => matchesAny(source, [text], options, budget)),
  regexpMember: undefinedFirst(2, 3, ([source, list, options = ""], budget) =>
    matchesAny(source, list, options, budget),
  ),
  regexps: replacing(""),
  replace: replacing("f"),
  replaceAll: replacing("fg"),
});
