// How a name finds its value: in the ad, then in the ads around it, then among the names of scopes.

import { lowerCase } from "./bytes.ts";
import { LimitExceeded, MAX_REFERENCE_DEPTH } from "./limits.ts";
import { ABSENT, ClassAd, ERROR, type Evaluation, type Evaluator, isInteger, isList, type Value } from "./values.ts";

type ScopeFinder = (scope: ClassAd, evaluation: Evaluation) => ClassAd | undefined;

/** The outermost ad around a scope: one of the two being matched, unless the scope was made by a function. */
export function rootOf(scope: ClassAd, evaluation: Evaluation): ClassAd {
  let root = scope;
  while (root !== evaluation.my && root !== evaluation.other && root.parent !== undefined) root = root.parent;
  return root;
}

const otherOf: ScopeFinder = (scope, evaluation) =>
  rootOf(scope, evaluation) === evaluation.other ? evaluation.my : evaluation.other;

export const SCOPES: ReadonlyMap<string, ScopeFinder> = new Map<string, ScopeFinder>([
  ["self", (scope) => scope],
  ["parent", (scope) => scope.parent],
  ["my", rootOf],
  ["root", rootOf],
  ["toplevel", rootOf],
  ["other", otherOf],
  ["target", otherOf],
]);

/** `whole` says that a scope found under this name is wanted as a value, not only to select from. */
export function lookup(name: string, whole: boolean): Evaluator {
  const key = lowerCase(name);
  const findScope = SCOPES.get(key);
  return (scope, evaluation) => {
    for (let ad: ClassAd | undefined = scope; ad !== undefined; ad = ad.parent) {
      const value = ad.read(key, name, evaluation);
      if (value !== ABSENT) return value;
      evaluation.spend(1);
    }
    const found = findScope?.(scope, evaluation);
    if (whole && found !== undefined) evaluation.spend(found.weight);
    return found;
  };
}

/** `base.name`. Selecting from a list selects from each element. */
export function select(base: Value, find: Evaluator, evaluation: Evaluation): Value {
  if (base instanceof ClassAd) return find(base, evaluation);
  if (!isList(base)) return base === undefined ? undefined : ERROR;
  evaluation.spend(base.length);
  return base.map((item) => select(item, find, evaluation));
}

/** `base[index]`. Unlike selection, it does not look in the enclosing ads. */
export function subscript(base: Value, index: Value, evaluation: Evaluation): Value {
  if (base === ERROR || index === ERROR) return ERROR;
  if (base === undefined || index === undefined) return undefined;
  if (isList(base) && isInteger(index)) return index >= 0 && index < base.length ? base[Number(index)] : ERROR;
  if (!(base instanceof ClassAd) || typeof index !== "string") return ERROR;
  const value = base.read(lowerCase(index), index, evaluation);
  return value === ABSENT ? undefined : value;
}

/** Runs an evaluator that another refers to: the only way in which evaluation can recur. */
export function follow(evaluator: Evaluator, scope: ClassAd, evaluation: Evaluation): Value {
  if (++evaluation.depth > MAX_REFERENCE_DEPTH) {
    throw new LimitExceeded(`attributes refer to each other in a circle, or more than ${MAX_REFERENCE_DEPTH} deep`);
  }
  const value = evaluator(scope, evaluation);
  evaluation.depth--;
  return value;
}
