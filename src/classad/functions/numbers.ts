// Type tests, conversions and mathematics.

import { lowerCase } from "../bytes.ts";
import { stringOf } from "../format.ts";
import { BINARY } from "../operators.ts";
import { Real } from "../real.ts";
import {
  AbsoluteTime,
  ClassAd,
  ERROR,
  isInteger,
  isList,
  numberOf,
  RelativeTime,
  truncate,
  type Value,
  wrapInteger,
} from "../values.ts";
import { type Builtin, type Builtins, strict, takes } from "./builtin.ts";

const LEADING_NUMBER = /^\s*([-+]?)(0x[\da-f]+|(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf|nan)/i;

/** The number that a text starts with, like strtod. */
export function leadingNumber(text: string): number | undefined {
  const [, sign, digits] = LEADING_NUMBER.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const size = lowerCase(digits) === "inf" ? Number.POSITIVE_INFINITY : Number(digits);
  return sign === "-" ? -size : size;
}

function realOf(value: Value): number | undefined {
  if (typeof value === "string") return leadingNumber(value);
  return value instanceof AbsoluteTime || value instanceof RelativeTime ? value.seconds : numberOf(value);
}

function toReal(value: Value): Value {
  const real = realOf(value);
  return real === undefined ? ERROR : new Real(real);
}

function rounded(value: Value, round: (real: number) => number): Value {
  if (isInteger(value)) return value;
  const real = realOf(value);
  return real === undefined ? ERROR : truncate(round(real));
}

export function toInteger(value: Value): Value {
  // A real would lose the last digits of a long integer.
  if (typeof value === "string" && /^-?\d{16,19}$/.test(value)) {
    const exact = BigInt(value);
    return BigInt.asIntN(64, exact) === exact ? wrapInteger(exact) : ERROR;
  }
  return rounded(value, Math.trunc);
}

function toBoolean(value: Value): Value {
  if (typeof value === "string") {
    const word = lowerCase(value);
    return word === "true" || word === "false" ? word === "true" : undefined;
  }
  const real = realOf(value);
  return real === undefined ? ERROR : real !== 0;
}

function roundHalfToEven(real: number): number {
  const nearest = Math.round(real);
  return nearest - real === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

function power(base: Value, exponent: Value): Value {
  if (isInteger(base) && isInteger(exponent) && exponent >= 0) {
    let result = 1n;
    let square = BigInt(base);
    for (let bits = BigInt(exponent); bits > 0n; bits >>= 1n) {
      if (bits & 1n) result = BigInt.asIntN(64, result * square);
      square = BigInt.asIntN(64, square * square);
    }
    return wrapInteger(result);
  }
  const x = realOf(base);
  const y = realOf(exponent);
  return x === undefined || y === undefined ? ERROR : new Real(x ** y);
}

/** The first step that is at least the value; beyond the last, the next multiple of it. */
function quantize(value: Value, steps: Value): Value {
  const real = realOf(value);
  if (real === undefined) return ERROR;
  if (isList(steps)) {
    for (const step of steps) {
      const size = realOf(step);
      if (size === undefined) return ERROR;
      if (size >= real) return step;
    }
    return steps.length === 0 ? value : quantize(value, steps.at(-1));
  }
  const size = realOf(steps);
  if (size === undefined) return ERROR;
  if (size === 0) return value;
  const multiples = Math.ceil(real / size);
  return isInteger(value) && isInteger(steps) ? BINARY["*"](truncate(multiples), steps) : new Real(multiples * size);
}

function random(bound: Value): Value {
  const size = numberOf(bound);
  if (size === undefined || typeof bound === "boolean" || !(size > 0)) return ERROR;
  return bound instanceof Real ? new Real(Math.random() * size) : truncate(Math.random() * size);
}

const test = (holds: (value: Value) => boolean): Builtin => takes(1, 1, ([value]) => holds(value));
const rounding = (round: (real: number) => number): Builtin => takes(1, 1, ([value]) => rounded(value, round));

export const numberFunctions = (): Builtins => ({
  isUndefined: test((value) => value === undefined),
  isError: test((value) => value === ERROR),
  isString: test((value) => typeof value === "string"),
  isInteger: test(isInteger),
  isReal: test((value) => value instanceof Real),
  isBoolean: test((value) => typeof value === "boolean"),
  isList: test(isList),
  isClassAd: test((value) => value instanceof ClassAd),
  isAbsTime: test((value) => value instanceof AbsoluteTime),
  isRelTime: test((value) => value instanceof RelativeTime),
  int: strict(1, 1, ([value]) => toInteger(value)),
  real: strict(1, 1, ([value]) => toReal(value)),
  bool: strict(1, 1, ([value]) => toBoolean(value)),
  string: strict(1, 1, ([value], evaluation) => stringOf(value, evaluation)),
  debug: takes(1, 1, ([value]) => value),
  floor: rounding(Math.floor),
  ceil: rounding(Math.ceil),
  ceiling: rounding(Math.ceil),
  round: rounding(roundHalfToEven),
  pow: takes(2, 2, ([base, exponent]) => power(base, exponent)),
  quantize: takes(2, 2, ([value, steps]) => quantize(value, steps)),
  random: takes(0, 1, (args) => random(args.length === 0 ? new Real(1) : args[0])),
});
