// Functions on strings and version numbers.

import { compareIgnoringCase, fromBytes, lowerCase, toBytes, upperCase } from "../bytes.ts";
import { stringOf } from "../format.ts";
import { ERROR, type Evaluation, isInteger, isList, type Value } from "../values.ts";
import { ANY, type Builtin, type Builtins, strict, takes, undefinedFirst } from "./builtin.ts";

function joined(items: readonly Value[], separator: string, evaluation: Evaluation): string {
  // Paid for first: a long separator between many items is far larger than the arguments.
  evaluation.spend(separator.length * items.length);
  return items.map((item) => stringOf(item, evaluation)).join(separator);
}

/** `join(list)`, `join(separator, list)` or `join(separator, item, ...)`. Undefined items are skipped. */
function join(args: readonly Value[], evaluation: Evaluation): Value {
  const [separator, ...rest] = args.length === 1 && isList(args[0]) ? ["", args[0]] : args;
  const items = rest.length === 1 && isList(rest[0]) ? rest[0] : rest;
  if (separator === ERROR || items.includes(ERROR)) return ERROR;
  const defined = items.filter((item) => item !== undefined);
  if (defined.length === 0 && items.length > 0) return undefined;
  return joined(defined, stringOf(separator ?? "", evaluation), evaluation);
}

/** A negative offset counts from the end; a negative length leaves that many bytes off the end. */
function substring([text, offset, length = Number.MAX_SAFE_INTEGER]: readonly Value[]): Value {
  if (typeof text !== "string" || !isInteger(offset) || !isInteger(length)) return ERROR;
  return fromBytes(toBytes(text).slice(Number(offset)).slice(0, Number(length)));
}

function compareExactly(left: string, right: string): number {
  return Number(left > right) - Number(left < right);
}

function digitsAt(text: string, from: number): string {
  return /^\d*/.exec(text.slice(from))?.[0] ?? "";
}

/** Like strverscmp: runs of digits compare as numbers, and those with leading zeros as fractions. */
function compareVersions(left: string, right: string): number {
  if (left === right) return 0;
  let differ = 0;
  while (left[differ] === right[differ]) differ++;
  let start = differ;
  while (/\d/.test(left[start - 1] ?? "")) start--;
  const a = digitsAt(left, start);
  const b = digitsAt(right, start);
  const byCharacter = compareExactly(left.slice(differ), right.slice(differ));
  if (a === "" || b === "" || a.length === b.length) return byCharacter;
  if (!a.startsWith("0") && !b.startsWith("0")) return a.length - b.length;
  // Of two runs of zeros, the one that goes on is the smaller.
  const onlyZeros = /^0+$/.test(left.slice(start, differ));
  return onlyZeros && Math.min(a.length, b.length) === differ - start ? b.length - a.length : byCharacter;
}

function comparing(compare: (left: string, right: string) => number, answer: (sign: number) => Value): Builtin {
  return undefinedFirst(2, 2, ([left, right], evaluation) =>
    answer(compare(stringOf(left, evaluation), stringOf(right, evaluation))),
  );
}

function versionInRange(args: readonly Value[], evaluation: Evaluation): Value {
  if (args[1] === undefined || args[2] === undefined) return undefined;
  if (args[0] === undefined || args.includes(ERROR)) return ERROR;
  const [version = "", lowest = "", highest = ""] = args.map((arg) => stringOf(arg, evaluation));
  return compareVersions(lowest, version) <= 0 && compareVersions(version, highest) <= 0;
}

/** The parts before and after the first `@`. `whole` places a name that has none. */
function splitAtSign(whole: (name: string) => readonly string[]): Builtin {
  return takes(1, 1, ([name]) => {
    if (typeof name !== "string") return ERROR;
    const at = name.indexOf("@");
    return at < 0 ? whole(name) : [name.slice(0, at), name.slice(at + 1)];
  });
}

export const stringFunctions = (): Builtins => ({
  strcat: strict(0, ANY, (args, evaluation) => joined(args, "", evaluation)),
  join: takes(1, ANY, join),
  substr: undefinedFirst(2, 3, substring),
  toUpper: strict(1, 1, ([value], evaluation) => upperCase(stringOf(value, evaluation))),
  toLower: strict(1, 1, ([value], evaluation) => lowerCase(stringOf(value, evaluation))),
  strcmp: comparing(compareExactly, Math.sign),
  stricmp: comparing(compareIgnoringCase, Math.sign),
  versioncmp: comparing(compareVersions, Math.sign),
  versionLT: comparing(compareVersions, (sign) => sign < 0),
  versionLE: comparing(compareVersions, (sign) => sign <= 0),
  versionEQ: comparing(compareVersions, (sign) => sign === 0),
  versionGE: comparing(compareVersions, (sign) => sign >= 0),
  versionGT: comparing(compareVersions, (sign) => sign > 0),
  version_in_range: takes(3, 3, versionInRange),
  splitUserName: splitAtSign((name) => [name, ""]),
  splitSlotName: splitAtSign((name) => ["", name]),
});
