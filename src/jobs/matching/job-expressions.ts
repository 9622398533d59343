// A job's Requirements, cut into clauses, and its Rank. The jobs of a sweep share them, so they are compiled once.

import { InputError } from "../../base/errors.ts";
import { Memo } from "../../base/memo.ts";
import { oneLine } from "../../base/text.ts";
import { type ClassAd, ClassAdSyntaxError, compileExpression, parseClassAd, unparse } from "../../classad/index.ts";
import { Formula } from "../../classad/pairing.ts";
import type { Node } from "../../classad/syntax.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import { isMonitoringFunction } from "./monitor-functions.ts";

export interface Clause {
  readonly text: string;
  readonly formula: Formula;
}

export interface JobExpressions {
  readonly ad: ClassAd;
  readonly clauses: readonly Clause[];
  readonly rank: Formula;
  /** It has no Rank of its own, or the default written out. */
  readonly ranksByStart: boolean;
  readonly unknownFunctions: readonly string[];
}

const DEFAULT_RANK = "-other.GlueCEStateEstimatedResponseTime";
const MAX_CLAUSES = 200;
const LONGEST_CLAUSE = 300;
/** Longer ones are compiled anew, so that what is kept stays small. */
const LONGEST_KEPT = 4000;

function compileText(text: string): { whole: Formula; clauses: Clause[]; unknownFunctions: string[] } {
  const { syntax, unknownFunctions } = compileExpression(text);
  const parts = conjunctsOf(syntax);
  const clauseOf = (node: Node): Clause => ({
    text: oneLine(unparse(node), LONGEST_CLAUSE),
    formula: new Formula(node),
  });
  return {
    whole: new Formula(syntax),
    clauses: (parts.length > MAX_CLAUSES ? [syntax] : parts).map(clauseOf),
    unknownFunctions: unknownFunctions.filter((name) => !isMonitoringFunction(name)),
  };
}

const compiled = new Memo(compileText);

/** The whole is true just if each of these is. */
function conjunctsOf(node: Node): Node[] {
  if (node.kind === "parentheses") return conjunctsOf(node.inner);
  if (node.kind !== "chain" || node.links[0]?.operator !== "&&") return [node];
  return [node.first, ...node.links.map(({ operand }) => operand)].flatMap(conjunctsOf);
}

/** Throws InputError for text that is no ClassAd. */
export function expressionsOf(spec: JobSpec): JobExpressions {
  const compile = (text: string) => (text.length > LONGEST_KEPT ? compileText(text) : compiled.of(text));
  const requirements = spec.requirements === null ? undefined : parsed("Requirements", spec.requirements, compile);
  const rank = parsed("Rank", spec.rank ?? DEFAULT_RANK, compile);
  return {
    ad: parsed("the job's ad", spec.ad.trim() || "[]", parseClassAd),
    clauses: requirements?.clauses ?? [],
    rank: rank.whole,
    ranksByStart: (spec.rank ?? DEFAULT_RANK).replace(/[\s()]/g, "").toLowerCase() === DEFAULT_RANK.toLowerCase(),
    unknownFunctions: [...new Set([...(requirements?.unknownFunctions ?? []), ...rank.unknownFunctions])],
  };
}

function parsed<T>(place: string, text: string, parse: (text: string) => T): T {
  try {
    return parse(text);
  } catch (error) {
    throw error instanceof ClassAdSyntaxError ? new InputError(`${place}: ${error.message}`, { cause: error }) : error;
  }
}
