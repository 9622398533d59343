// Patterns for text that anyone can send. They run on the expression language's matcher, which limits its work.

import { adFromObject, compileExpression } from "../../../classad/index.ts";

/** Ignores letter case. Also true where the work runs out: a notice too many is better than one missed. */
export type TextPattern = (text: string) => boolean;

/** Undefined for a bad pattern. */
export function compileTextPattern(typed: string): TextPattern | undefined {
  const expression = compileExpression('regexp(pattern, text, "i")');
  // A pattern is searched for anyway, and this start would square the work.
  const pattern = typed.replace(/^\.\*(?![?+])/, "");
  const evaluate = (text: string): unknown => expression.evaluate(adFromObject({ pattern, text }));
  return typeof evaluate("") === "boolean" ? (text) => evaluate(text) !== false : undefined;
}
