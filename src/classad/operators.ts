// The operators, on values. Unless said otherwise, error in gives error out, and then undefined gives undefined.

import { compareIgnoringCase, equalIgnoringCase } from "./bytes.ts";
import { Real } from "./real.ts";
import type { BinaryOperator, UnaryOperator } from "./syntax.ts";
import {
  AbsoluteTime,
  ClassAd,
  ERROR,
  type Integer,
  isInteger,
  isList,
  numberOf,
  RelativeTime,
  truthOf,
  type Value,
  wrapInteger,
} from "./values.ts";

export type Operation = (left: Value, right: Value) => Value;

/** The answer for operands that an operator cannot take. */
function refuse(left: Value, right: Value): Value {
  if (left === ERROR || right === ERROR) return ERROR;
  return left === undefined || right === undefined ? undefined : ERROR;
}

function integerOf(value: Value): Integer | undefined {
  if (typeof value === "boolean") return Number(value);
  return isInteger(value) ? value : undefined;
}

interface Arithmetic {
  /** On safe integers. A result that is not one is worked out again by `large`. */
  small(left: number, right: number): number;
  large(left: bigint, right: bigint): bigint | undefined;
  real?(left: number, right: number): number;
  time?(left: Value, right: Value): Value;
}

function arithmetic({ small, large, real, time }: Arithmetic): Operation {
  return (left, right) => {
    const a = typeof left === "number" ? left : integerOf(left);
    const b = typeof right === "number" ? right : integerOf(right);
    if (a !== undefined && b !== undefined) {
      const quick = typeof a === "number" && typeof b === "number" ? small(a, b) : Number.NaN;
      if (Number.isSafeInteger(quick)) return quick + 0;
      const exact = large(BigInt(a), BigInt(b));
      return exact === undefined ? ERROR : wrapInteger(exact);
    }
    const x = numberOf(left);
    const y = numberOf(right);
    if (x === undefined || y === undefined) return time?.(left, right) ?? refuse(left, right);
    const result = real?.(x, y) ?? Number.NaN;
    return Number.isFinite(result) ? new Real(result) : ERROR;
  };
}

function shiftTime(time: Value, by: Value, sign: number): Value {
  if (!(by instanceof RelativeTime)) return undefined;
  if (time instanceof RelativeTime) return new RelativeTime(time.seconds + sign * by.seconds);
  if (time instanceof AbsoluteTime) return new AbsoluteTime(time.seconds + sign * Math.trunc(by.seconds), time.offset);
  return undefined;
}

function subtractTimes(left: Value, right: Value): Value {
  if (left instanceof AbsoluteTime && right instanceof AbsoluteTime) {
    return new RelativeTime(left.seconds - right.seconds);
  }
  return shiftTime(left, right, -1);
}

function scaleTime(time: Value, by: Value, scale: (seconds: number, factor: number) => number): Value {
  const factor = numberOf(by);
  if (!(time instanceof RelativeTime) || factor === undefined) return undefined;
  const seconds = scale(time.seconds, factor);
  return Number.isFinite(seconds) ? new RelativeTime(seconds) : ERROR;
}

const plus = (a: number, b: number): number => a + b;
const minus = (a: number, b: number): number => a - b;
const times = (a: number, b: number): number => a * b;
const over = (a: number, b: number): number => a / b;

function bitwise(combine: (left: bigint, right: bigint) => bigint): Operation {
  return (left, right) => {
    if (!isInteger(left) || !isInteger(right)) return refuse(left, right);
    return wrapInteger(combine(BigInt(left), BigInt(right)));
  };
}

/** Negative, zero or positive; NaN if either is NaN; undefined if the two cannot be compared. */
function order(left: Value, right: Value): number | undefined {
  if (typeof left === "string") return typeof right === "string" ? compareIgnoringCase(left, right) : undefined;
  if (isInteger(left) && isInteger(right)) return Number(left > right) - Number(left < right);
  if (left instanceof AbsoluteTime && right instanceof AbsoluteTime) return left.seconds - right.seconds;
  if (left instanceof RelativeTime && right instanceof RelativeTime) return left.seconds - right.seconds;
  const x = numberOf(left);
  const y = numberOf(right);
  if (x === undefined || y === undefined) return undefined;
  return x === y ? 0 : x - y;
}

function comparison(holds: (order: number) => boolean): Operation {
  return (left, right) => {
    const sign = typeof left === "number" && typeof right === "number" ? left - right : order(left, right);
    return sign === undefined ? refuse(left, right) : holds(sign);
  };
}

const equalInOrder = comparison((sign) => sign === 0);

function equal(left: Value, right: Value): Value {
  if (typeof left === "number" && typeof right === "number") return left === right;
  if (typeof left === "string" && typeof right === "string") return equalIgnoringCase(left, right);
  return equalInOrder(left, right);
}

/** Same kind and same value. Never undefined; two lists or two ads are an error. */
function identical(left: Value, right: Value): Value {
  if (typeof left !== "object" || typeof right !== "object") return left === right;
  if (left.constructor === right.constructor && isList(left)) return ERROR;
  if (left instanceof ClassAd && right instanceof ClassAd) return ERROR;
  if (left instanceof AbsoluteTime && right instanceof AbsoluteTime && left.offset !== right.offset) return false;
  return left === right || (left.constructor === right.constructor && order(left, right) === 0);
}

function not(value: Value): Value {
  const truth = truthOf(value);
  if (typeof truth === "boolean") return !truth;
  return truth === "undefined" ? undefined : ERROR;
}

/** `decisive` is the truth that settles the answer alone, even against undefined. */
function logic(decisive: boolean): Operation {
  return (left, right) => {
    const first = truthOf(left);
    if (first === decisive) return decisive;
    const second = truthOf(right);
    if (first === "error" || second === "error") return ERROR;
    if (second === decisive) return decisive;
    return first === "undefined" || second === "undefined" ? undefined : !decisive;
  };
}

export const BINARY: Readonly<Record<BinaryOperator, Operation>> = {
  "||": logic(true),
  "&&": logic(false),
  "|": bitwise((a, b) => a | b),
  "^": bitwise((a, b) => a ^ b),
  "&": bitwise((a, b) => a & b),
  "<<": bitwise((a, b) => a << (b & 63n)),
  ">>": bitwise((a, b) => a >> (b & 63n)),
  ">>>": bitwise((a, b) => BigInt.asUintN(64, a) >> (b & 63n)),
  "==": equal,
  "!=": comparison((sign) => sign !== 0),
  "<": comparison((sign) => sign < 0),
  "<=": comparison((sign) => sign <= 0),
  ">": comparison((sign) => sign > 0),
  ">=": comparison((sign) => sign >= 0),
  is: identical,
  isnt: (left, right) => not(identical(left, right)),
  "+": arithmetic({
    small: plus,
    large: (a, b) => a + b,
    real: plus,
    time: (a, b) => shiftTime(a, b, 1) ?? shiftTime(b, a, 1),
  }),
  "-": arithmetic({ small: minus, large: (a, b) => a - b, real: minus, time: subtractTimes }),
  "*": arithmetic({
    small: times,
    large: (a, b) => a * b,
    real: times,
    time: (a, b) => scaleTime(a, b, times) ?? scaleTime(b, a, times),
  }),
  "/": arithmetic({
    small: (a, b) => Math.trunc(a / b),
    large: (a, b) => (b === 0n ? undefined : a / b),
    real: over,
    time: (a, b) => scaleTime(a, b, over),
  }),
  "%": arithmetic({ small: (a, b) => a % b, large: (a, b) => (b === 0n ? undefined : a % b) }),
};

function negate(value: Value): Value {
  if (typeof value === "number") return 0 - value;
  if (typeof value === "bigint") return wrapInteger(-value);
  if (value instanceof Real) return new Real(-value.value);
  if (value instanceof RelativeTime) return new RelativeTime(-value.seconds);
  return refuse(value, value);
}

export const UNARY: Readonly<Record<UnaryOperator, (value: Value) => Value>> = {
  "!": not,
  "-": negate,
  "+": (value) => negate(negate(value)),
  "~": (value) => (isInteger(value) ? wrapInteger(~BigInt(value)) : refuse(value, value)),
};
