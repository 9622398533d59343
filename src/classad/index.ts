// The ClassAd expression language (docs/expressions.md). Parsing throws ClassAdSyntaxError; evaluating never throws.

import { type Clock, systemClock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { lowerCase } from "./bytes.ts";
import { adFromSyntax, compile } from "./compile.ts";
import { SPECIAL_FORMS } from "./functions/special-forms.ts";
import { builtinNamed } from "./functions/table.ts";
import { LimitExceeded, MAX_NESTING } from "./limits.ts";
import { adFromObject } from "./object-ad.ts";
import { parseAd, parseExpression } from "./parser.ts";
import { functionsOf, referencesOf } from "./references.ts";
import type { Node } from "./syntax.ts";
import { type ClassAd, ErrorValue, Evaluation, isList, type Value } from "./values.ts";

export { formatValue, type JsonValue, toJson, unparse } from "./format.ts";
export { ClassAdSyntaxError } from "./syntax.ts";
export { type ClassAd, ErrorValue, numberOf, truthOf, type Value } from "./values.ts";
export { adFromObject };

export interface Expression {
  readonly source: string;
  readonly syntax: Node;
  /** The constant attribute paths that it reads, as spelt: `filesystem["/tmp"].used_percent` has three parts. */
  readonly references: readonly (readonly string[])[];
  /** Functions that it calls and the language lacks, as spelt. Each such call is an error value. */
  readonly unknownFunctions: readonly string[];
  evaluate(my?: ClassAd, other?: ClassAd, clock?: Pick<Clock, "now">): Value;
}

const EMPTY_AD = adFromObject({});

function isUnknownFunction(name: string): boolean {
  const key = lowerCase(name);
  return !SPECIAL_FORMS.has(key) && builtinNamed(key) === undefined;
}

/** References can stack lists deeper than any text nests them, and callers walk a result recursively. */
function checkDepth(value: Value, depth: number): void {
  if (!isList(value)) return;
  if (depth >= MAX_NESTING) throw new LimitExceeded(`a list is nested more than ${MAX_NESTING} deep`);
  for (const item of value) checkDepth(item, depth + 1);
}

export function compileExpression(text: string): Expression {
  const syntax = parseExpression(text);
  const evaluator = compile(syntax);
  return {
    source: text,
    syntax,
    references: referencesOf(syntax),
    unknownFunctions: functionsOf(syntax).filter(isUnknownFunction),
    evaluate(my = EMPTY_AD, other = undefined, clock = systemClock) {
      try {
        const value = evaluator(my, new Evaluation(my, other, clock));
        checkDepth(value, 0);
        return value;
      } catch (error) {
        if (error instanceof LimitExceeded) return new ErrorValue(error.message);
        // Nesting and references each have a limit, but together they can still use up the stack.
        if (error instanceof RangeError) return new ErrorValue("the evaluation is nested too deeply");
        throw error;
      }
    },
  };
}

export function parseClassAd(text: string): ClassAd {
  return adFromSyntax(parseAd(text));
}

/** For the configuration, where a misspelt function must be refused now, not give an error value later. */
export function compileRule(text: string): Expression {
  const expression = compileExpression(text);
  const [unknown] = expression.unknownFunctions;
  if (unknown !== undefined) throw new InputError(`there is no function ${unknown}()`);
  return expression;
}
