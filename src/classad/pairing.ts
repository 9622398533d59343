// One ad matched against many, within one budget for them all.

import type { Clock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { compile } from "./compile.ts";
import { LimitExceeded } from "./limits.ts";
import type { Node } from "./syntax.ts";
import {
  type ABSENT,
  type ClassAd,
  ErrorValue,
  Evaluation,
  type Evaluator,
  type ExtraFunctions,
  type Value,
} from "./values.ts";

/** Steps for all evaluations together. */
const SHARED_WORK = 10_000_000;
const WORK_AN_AD = 10_000;

/** An expression passes a limit, so that going on through the other ads would only take time. */
export class ExpressionTooCostly extends InputError {}

/** An expression that is compiled once, to be evaluated in any pairing. */
export class Formula {
  readonly evaluator: Evaluator;

  constructor(readonly syntax: Node) {
    this.evaluator = compile(syntax);
  }
}

export class Pairing {
  private readonly evaluation: Evaluation;
  private left = SHARED_WORK;

  constructor(
    readonly my: ClassAd,
    clock: Pick<Clock, "now">,
    functions?: ExtraFunctions,
  ) {
    this.evaluation = new Evaluation(my, undefined, clock, functions);
    this.evaluation.isOtherPlain =
      my.parent === undefined && !my.names().some((name) => /^(other|target)$/i.test(name));
  }

  /** Throws ExpressionTooCostly. */
  evaluate({ evaluator }: Formula, other: ClassAd): Value {
    this.begin(other);
    try {
      return evaluator(this.my, this.evaluation);
    } catch (error) {
      throw new ExpressionTooCostly(limitIn(error), { cause: error });
    }
  }

  /** One of the other ad's own attributes; `key` is in lower case. Passing a limit there gives an error value. */
  read(other: ClassAd, key: string): Value | typeof ABSENT {
    this.begin(other);
    try {
      return other.read(key, key, this.evaluation);
    } catch (error) {
      return new ErrorValue(limitIn(error));
    }
  }

  /** Adds steps to the budget, in proportion to the ads that are about to be looked at. */
  allowFor(ads: number): void {
    this.left += ads * WORK_AN_AD;
  }

  private begin(other: ClassAd): void {
    this.left -= this.evaluation.restart(other);
    if (this.left < 0) throw new ExpressionTooCostly(`matching takes more than ${WORK_AN_AD} steps for each ad`);
  }
}

function limitIn(error: unknown): string {
  if (error instanceof LimitExceeded) return error.message;
  if (error instanceof RangeError) return "the evaluation is nested too deeply";
  throw error;
}
