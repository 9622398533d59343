// Functions that decide for themselves whether and where their arguments are evaluated.

import { lowerCase } from "../bytes.ts";
import { attributeText, stringOf } from "../format.ts";
import { parseExpression } from "../parser.ts";
import { referencesOf } from "../references.ts";
import { follow, SCOPES } from "../scope.ts";
import { ClassAdSyntaxError, type Node } from "../syntax.ts";
import { ClassAd, ERROR, type Evaluation, type Evaluator, isList, truthOf, type Value } from "../values.ts";

type Compile = (node: Node) => Evaluator;
/** Gives undefined for arguments of the wrong number or shape. */
type SpecialForm = (args: readonly Node[], compile: Compile) => Evaluator | undefined;

/** Steps for each character that is parsed or analysed during an evaluation, and for each attempt. */
const PARSE_COST = 20;
const ATTEMPT_COST = 500;

export function conditional(condition: Evaluator, whenTrue: Evaluator, whenFalse: Evaluator): Evaluator {
  return (scope, evaluation) => {
    const truth = truthOf(condition(scope, evaluation));
    if (typeof truth === "boolean") return truth ? whenTrue(scope, evaluation) : whenFalse(scope, evaluation);
    return truth === "undefined" ? undefined : ERROR;
  };
}

const ifThenElse: SpecialForm = (args, compile) => {
  const [condition, whenTrue, whenFalse, extra] = args.map(compile);
  return condition && whenTrue && whenFalse && !extra ? conditional(condition, whenTrue, whenFalse) : undefined;
};

const evaluateText: SpecialForm = ([arg, extra], compile) => {
  if (!arg || extra) return undefined;
  const source = compile(arg);
  return (scope, evaluation) => {
    const value = source(scope, evaluation);
    if (value === undefined) return ERROR;
    const text = stringOf(value, evaluation);
    evaluation.spend(ATTEMPT_COST + text.length * PARSE_COST);
    try {
      return follow(compile(parseExpression(text)), scope, evaluation);
    } catch (error) {
      if (error instanceof ClassAdSyntaxError) return ERROR;
      throw error;
    }
  };
};

/** A function of an attribute's expression, not of its value. */
function onAttribute(describe: (ad: ClassAd, name: string, evaluation: Evaluation) => Value): SpecialForm {
  return ([arg, extra]) => {
    if (arg?.kind !== "attribute" || extra) return undefined;
    return (scope, evaluation) => describe(scope, arg.name, evaluation);
  };
}

/** The names that an attribute needs, directly or through others, and that its ad lacks. */
function unresolved(ad: ClassAd, name: string, evaluation: Evaluation): Value {
  const first = ad.syntaxOf(name);
  if (first === undefined) return undefined;
  const missing = new Map<string, string>();
  // A set's iteration takes in what is added meanwhile.
  const needed = new Set([first]);
  for (const syntax of needed) {
    evaluation.spend((syntax.end - syntax.start) * PARSE_COST);
    for (const path of referencesOf(syntax)) {
      const [head = "", next = head] = path;
      const scope = lowerCase(head);
      const own = ad.syntaxOf(scope === "my" || scope === "self" ? next : head);
      const shown = SCOPES.has(scope) && scope !== "other" ? next : path.join(".");
      if (own === undefined) missing.set(lowerCase(shown), shown);
      else needed.add(own);
    }
  }
  return [...missing.keys()]
    .sort()
    .map((key) => missing.get(key))
    .join(",");
}

/** Evaluates the first argument in each ad of the second. A name stands for its expression in the calling ad. */
function inEachAd(summarise: (values: readonly Value[]) => Value, withoutList: Value): SpecialForm {
  return ([body, list, extra], compile) => {
    if (!body || !list || extra) return undefined;
    const direct = compile(body);
    const evaluateList = compile(list);
    return (scope, evaluation) => {
      const ads = evaluateList(scope, evaluation);
      if (!isList(ads)) return ads === undefined ? withoutList : ERROR;
      const named = body.kind === "attribute" ? scope.syntaxOf(body.name) : undefined;
      const { start, end } = named ?? body;
      evaluation.spend((end - start) * (PARSE_COST + ads.length));
      const evaluator = named === undefined ? direct : compile(named);
      const inside = (ad: Value): Value => (ad instanceof ClassAd ? follow(evaluator, ad, evaluation) : ERROR);
      return summarise(ads.map((ad) => (ad === undefined ? undefined : inside(ad))));
    };
  };
}

/** By name in lower case. */
export const SPECIAL_FORMS: ReadonlyMap<string, SpecialForm> = new Map([
  ["ifthenelse", ifThenElse],
  ["eval", evaluateText],
  ["unparse", onAttribute(attributeText)],
  ["unresolved", onAttribute(unresolved)],
  ["evalineachcontext", inEachAd((values) => values, undefined)],
  ["countmatches", inEachAd((values) => values.filter((value) => truthOf(value) === true).length, 0)],
]);
