// Functions that match and replace regular expressions.

import { fromBytes, toBytes } from "../bytes.ts";
import type { Budget } from "../limits.ts";
import { patternFor } from "../regex/pattern.ts";
import { ERROR, isList, type Value } from "../values.ts";
import { allStrings, type Builtin, type Builtins, undefinedFirst } from "./builtin.ts";

/** True at the first item that matches; otherwise undefined if an item was. */
export function matchesAny(source: Value, items: Value, options: Value, budget: Budget): Value {
  if (typeof source !== "string" || typeof options !== "string" || !isList(items)) return ERROR;
  const pattern = patternFor(source, options, budget);
  if (pattern === undefined) return ERROR;
  for (const item of items) {
    if (item === undefined) continue;
    if (typeof item !== "string") return ERROR;
    if (pattern.find(toBytes(item), 0, budget)) return true;
  }
  return items.includes(undefined) ? undefined : false;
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
