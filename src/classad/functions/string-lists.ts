// Functions on lists that are written as one string, such as "a, b, c".

import { lowerCase } from "../bytes.ts";
import { BINARY } from "../operators.ts";
import { Real } from "../real.ts";
import { ERROR, type Value } from "../values.ts";
import { allStrings, type Builtin, type Builtins, takes, undefinedFirst } from "./builtin.ts";
import { extreme, sum } from "./lists.ts";
import { leadingNumber, toInteger } from "./numbers.ts";
import { matchesAny } from "./patterns.ts";

function itemsOf(text: string, delimiters = ", "): string[] {
  const separators = new Set(delimiters);
  const items: string[] = [];
  let item = "";
  for (const character of text) {
    if (separators.has(character)) {
      items.push(item);
      item = "";
    } else item += character;
  }
  return [...items, item].map((each) => each.trim()).filter((each) => each !== "");
}

/** A run of separators is one, except that the same visible separator twice has an empty item between. */
function split(text: string, delimiters = ", \t\r\n"): string[] {
  const separators = new Set(delimiters);
  const items: string[] = [];
  let item = "";
  let lastVisible = "";
  for (const character of text) {
    if (!separators.has(character)) {
      item += character;
      lastVisible = "";
      continue;
    }
    if (item !== "" || character === lastVisible) items.push(item);
    item = "";
    if (character.trim() !== "") lastVisible = character;
  }
  return item === "" ? items : [...items, item];
}

function onText(call: (text: string, delimiters: string | undefined) => Value): Builtin {
  return takes(1, 2, (args) => (allStrings(args) ? call(args[0] ?? "", args[1]) : ERROR));
}

function numberIn(item: string): Value {
  if (/^[-+]?\d+$/.test(item)) return toInteger(item);
  const number = leadingNumber(item);
  return number === undefined ? ERROR : new Real(number);
}

function statistic(whenEmpty: Value, summarise: (numbers: readonly Value[]) => Value): Builtin {
  return onText((text, delimiters) => {
    const numbers = itemsOf(text, delimiters).map(numberIn);
    if (numbers.includes(ERROR)) return ERROR;
    return numbers.length === 0 ? whenEmpty : summarise(numbers);
  });
}

type Relation = (first: string, second: ReadonlySet<string>, delimiters: string | undefined) => boolean;

const isMember: Relation = (item, list) => list.has(item);
const isSubset: Relation = (first, list, delimiters) => itemsOf(first, delimiters).every((item) => list.has(item));

/** One undefined string counts as empty; two give undefined. */
function relation(holds: Relation, fold: (text: string) => string): Builtin {
  return takes(2, 3, ([first, second, delimiters]) => {
    const texts = [first ?? "", second ?? "", delimiters ?? ", "];
    if (!allStrings(texts)) return ERROR;
    if (first === undefined && second === undefined) return undefined;
    const [left = "", right = "", separators] = texts;
    return holds(fold(left), new Set(itemsOf(right, separators).map(fold)), separators);
  });
}

const keepCase = (text: string): string => text;

export const stringListFunctions = (): Builtins => ({
  split: onText(split),
  stringListSize: onText((text, delimiters) => itemsOf(text, delimiters).length),
  stringListSum: statistic(new Real(0), sum),
  stringListAvg: statistic(new Real(0), (numbers) => BINARY["/"](sum(numbers), numbers.length)),
  stringListMin: statistic(undefined, (numbers) => extreme(numbers, "<")),
  stringListMax: statistic(undefined, (numbers) => extreme(numbers, ">")),
  stringListMember: relation(isMember, keepCase),
  stringListIMember: relation(isMember, lowerCase),
  stringListSubsetMatch: relation(isSubset, keepCase),
  stringListISubsetMatch: relation(isSubset, lowerCase),
  stringListsIntersect: undefinedFirst(2, 3, (args) => {
    if (!allStrings(args)) return ERROR;
    const [first = "", second = "", delimiters] = args;
    const others = new Set(itemsOf(second, delimiters));
    return itemsOf(first, delimiters).some((item) => others.has(item));
  }),
  stringList_regexpMember: takes(2, 4, (args, evaluation) => {
    if (!allStrings(args)) return ERROR;
    const [source, text = "", delimiters, options = ""] = args;
    const items = itemsOf(text, delimiters);
    return items.length === 0 ? undefined : matchesAny(source, items, options, evaluation);
  }),
});
