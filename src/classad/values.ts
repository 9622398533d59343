// What expressions evaluate to. The common kinds are JavaScript's own, so that evaluating them allocates nothing.

import type { Clock } from "../base/clock.ts";
import { Budget, MAX_WORK } from "./limits.ts";
import { Real } from "./real.ts";
import type { Node } from "./syntax.ts";

/** 64 bits: a `number` while it is a safe integer, a `bigint` only beyond. */
export type Integer = number | bigint;

export class AbsoluteTime {
  /** Seconds since 1970, and the seconds east of Greenwich of the zone in which it is shown. */
  constructor(
    readonly seconds: number,
    readonly offset: number,
  ) {}
}

export class RelativeTime {
  constructor(readonly seconds: number) {}
}

export class ErrorValue {
  // Without a required field, every object would pass for this type.
  readonly kind = "error";

  /** `limit` says which limit ended the evaluation, if one did. */
  constructor(readonly limit?: string) {}
}

/** The only error value within an evaluation. */
export const ERROR: ErrorValue = new ErrorValue();
/** What an ad answers for a name that it lacks, which is not the same as holding `undefined`. */
export const ABSENT: unique symbol = Symbol("absent");

export abstract class ClassAd {
  /** The enclosing ad, where names that this one lacks are looked up. */
  abstract readonly parent: ClassAd | undefined;
  /** The steps charged for handling the ad as a whole. */
  abstract readonly weight: number;
  /** Attribute names, in order and as spelt. */
  abstract names(): readonly string[];
  /** Evaluates one of the ad's own attributes. `key` is `lowerCase(name)`. */
  abstract read(key: string, name: string, evaluation: Evaluation): Value | typeof ABSENT;
  /** The expression of one of its own attributes, in an ad that was parsed. */
  abstract syntaxOf(name: string): Node | undefined;
}

export type Value =
  undefined | ErrorValue | boolean | Integer | Real | string | AbsoluteTime | RelativeTime | ClassAd | readonly Value[];

/** Functions beyond the language's, by name in lower case. Each gets its arguments, and the other ad. */
export type ExtraFunctions = ReadonlyMap<string, (args: readonly Value[], other: ClassAd | undefined) => Value>;

/** The state of one evaluation. */
export class Evaluation extends Budget {
  depth = 0;
  /** It is known that `other` and `target` in `my` mean the other ad, so they need not be looked up. */
  isOtherPlain = false;

  constructor(
    readonly my: ClassAd,
    public other: ClassAd | undefined,
    readonly clock: Pick<Clock, "now">,
    readonly functions?: ExtraFunctions,
  ) {
    super();
  }

  /** Begins anew against another ad. Gives the steps taken until now. */
  restart(other: ClassAd): number {
    const spent = MAX_WORK - this.left;
    this.left = MAX_WORK;
    this.depth = 0;
    this.other = other;
    return spent;
  }
}

/** A compiled expression. `scope` is the ad in which it stands. */
export type Evaluator = (scope: ClassAd, evaluation: Evaluation) => Value;

export function isList(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}

export function isInteger(value: Value): value is Integer {
  return typeof value === "number" || typeof value === "bigint";
}

/** Wraps to 64 bits, as C does. */
export function wrapInteger(value: bigint): Integer {
  const wrapped = BigInt.asIntN(64, value);
  const small = Number(wrapped);
  return Number.isSafeInteger(small) ? small : wrapped;
}

/** Drops the fraction. Error where 64 bits cannot hold the rest. */
export function truncate(value: number): Integer | ErrorValue {
  const whole = Math.trunc(value);
  // Adding zero turns -0, which is no integer, into 0.
  if (Number.isSafeInteger(whole)) return whole + 0;
  return whole >= -(2 ** 63) && whole < 2 ** 63 ? BigInt(whole) : ERROR;
}

/** An integer, real or boolean as a JavaScript number; undefined for every other kind. */
export function numberOf(value: Value): number | undefined {
  if (typeof value === "number") return value;
  if (value instanceof Real) return value.value;
  return typeof value === "boolean" || typeof value === "bigint" ? Number(value) : undefined;
}

/** A value as a condition: numbers are true unless zero, and strings, lists and ads are errors. */
export function truthOf(value: Value): boolean | "undefined" | "error" {
  if (typeof value === "boolean") return value;
  if (value === undefined) return "undefined";
  const number = numberOf(value);
  return number === undefined ? "error" : number !== 0;
}
