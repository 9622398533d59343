// One ad matched against many, within one budget for them all.

import type { Clock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { lowerCase } from "./bytes.ts";
import { compile, constantOf } from "./compile.ts";
import { SPECIAL_FORMS } from "./functions/special-forms.ts";
import { builtinNamed } from "./functions/table.ts";
import { LimitExceeded } from "./limits.ts";
import { SCOPES } from "./scope.ts";
import { childrenOf, type Node } from "./syntax.ts";
import {
  ABSENT,
  type ClassAd,
  ErrorValue,
  Evaluation,
  type Evaluator,
  type ExtraFunctions,
  type Value,
} from "./values.ts";

/** Steps for all evaluations together, and the further steps that each of them brings. */
const SHARED_WORK = 20_000_000;
const WORK_EACH = 5000;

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

  /** The other ad's attributes that alone decide the value, in lower case. Undefined where that cannot be told. */
  keysOf({ syntax }: Formula): string[] | undefined {
    const keys = new Set<string>();
    const isPlain = (node: Node): boolean => {
      if (node.kind === "attribute") return !SCOPES.has(lowerCase(node.name)) && this.isConstant(node.name);
      if (node.kind === "select") {
        const key = lowerCase(node.name);
        keys.add(key);
        return this.isOther(node.base) && !SCOPES.has(key);
      }
      if (node.kind === "ad" || (node.kind === "call" && !isPure(lowerCase(node.name)))) return false;
      return childrenOf(node).every(isPlain);
    };
    return isPlain(syntax) ? [...keys] : undefined;
  }

  private isOther(node: Node): boolean {
    return node.kind === "attribute" && /^(other|target)$/i.test(node.name) && !this.my.syntaxOf(node.name);
  }

  private isConstant(name: string): boolean {
    const syntax = this.my.syntaxOf(name);
    return syntax === undefined || constantOf(syntax) !== ABSENT;
  }

  private begin(other: ClassAd): void {
    this.left += WORK_EACH - this.evaluation.restart(other);
    if (this.left < 0) throw new ExpressionTooCostly(`the evaluations together take more than ${SHARED_WORK} steps`);
  }
}

function isPure(key: string): boolean {
  if (key === "ifthenelse") return true;
  return key !== "random" && !SPECIAL_FORMS.has(key) && builtinNamed(key) !== undefined;
}

function limitIn(error: unknown): string {
  if (error instanceof LimitExceeded) return error.message;
  if (error instanceof RangeError) return "the evaluation is nested too deeply";
  throw error;
}
