// Functions on lists.

import { lowerCase } from "../bytes.ts";
import { BINARY, type Operation } from "../operators.ts";
import { Real } from "../real.ts";
import { ClassAd, ERROR, type Evaluation, isList, numberOf, type Value } from "../values.ts";
import { type Builtin, type Builtins, strict, takes, undefinedFirst } from "./builtin.ts";

const COMPARISONS = ["<", "<=", "==", "!=", ">", ">=", "is", "isnt"] as const;

function contains(value: Value, list: Value, same: Operation): Value {
  if (!isList(list) || isList(value) || value instanceof ClassAd) return ERROR;
  for (const item of list) {
    if (same(item, value) === true) return true;
  }
  return false;
}

/** `decisive` is the outcome of one comparison that settles the answer. */
function compareEach(decisive: boolean): Builtin {
  return takes(3, 3, ([name, list, value]) => {
    if (name === undefined) return undefined;
    const operator = COMPARISONS.find((candidate) => typeof name === "string" && candidate === lowerCase(name));
    if (operator === undefined) return ERROR;
    if (!isList(list)) return list === undefined ? undefined : ERROR;
    for (const item of list) {
      const outcome = BINARY[operator](item, value);
      if (outcome === ERROR) return ERROR;
      if ((outcome === true) === decisive) return decisive;
    }
    return !decisive;
  });
}

export function sum(numbers: readonly Value[]): Value {
  return numbers.reduce((total, number) => BINARY["+"](total, number), 0);
}

/** Real if any of the numbers is. */
export function extreme(numbers: readonly Value[], operator: "<" | ">"): Value {
  if (numbers.length === 0) return undefined;
  const best = numbers.reduce((leader, number) => (BINARY[operator](number, leader) === true ? number : leader));
  return BINARY["+"](best, numbers.some((number) => number instanceof Real) ? new Real(0) : 0);
}

/** A function of a list of numbers, in which undefined elements are skipped. */
function statistic(summarise: (numbers: readonly Value[]) => Value): Builtin {
  return strict(1, 1, ([list]) => {
    if (!isList(list)) return ERROR;
    const numbers = list.filter((item) => item !== undefined);
    return numbers.every((item) => numberOf(item) !== undefined) ? summarise(numbers) : ERROR;
  });
}

function size(value: Value, evaluation: Evaluation): Value {
  if (typeof value === "string") return Buffer.byteLength(value);
  if (!(value instanceof ClassAd)) return isList(value) ? value.length : ERROR;
  const count = value.names().length;
  evaluation.spend(count);
  return count;
}

export const listFunctions = (): Builtins => ({
  size: strict(1, 1, ([value], evaluation) => size(value, evaluation)),
  member: undefinedFirst(2, 2, ([value, list]) => contains(value, list, BINARY["=="])),
  identicalMember: takes(2, 2, ([value, list]) => (list === undefined ? undefined : contains(value, list, BINARY.is))),
  anyCompare: compareEach(true),
  allCompare: compareEach(false),
  sum: statistic(sum),
  avg: statistic((numbers) => (numbers.length === 0 ? 0 : BINARY["/"](sum(numbers), new Real(numbers.length)))),
  min: statistic((numbers) => extreme(numbers, "<")),
  max: statistic((numbers) => extreme(numbers, ">")),
});
