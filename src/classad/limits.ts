// What keeps any text, however written, from hanging its reader. docs/expressions.md states these for users.

/** Characters in an expression or an ad, and in any string that it builds. */
export const MAX_TEXT = 1_000_000;
export const MAX_NESTING = 256;
/** Attributes being evaluated at once, each waiting for the next. A circular reference ends here. */
export const MAX_REFERENCE_DEPTH = 400;
/** Steps in one evaluation. A step is about one character read or written, or one move of a pattern match. */
export const MAX_WORK = 5_000_000;
export const MAX_PATTERN = 10_000;

/** Ends the whole evaluation: were it an error value, `isError` could swallow it and carry on. */
export class LimitExceeded extends Error {}

export class Budget {
  protected left = MAX_WORK;

  spend(steps: number): void {
    this.left -= steps;
    if (this.left < 0) throw new LimitExceeded(`the evaluation takes more than ${MAX_WORK} steps`);
  }
}
