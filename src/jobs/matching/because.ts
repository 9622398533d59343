// Why a clause of a job's is not true of an ad, in terms of the values that it reads.

import { didYouMean, oneLine } from "../../base/text.ts";
import { formatValue, unparse } from "../../classad/index.ts";
import { Formula, type Pairing } from "../../classad/pairing.ts";
import { SCOPES } from "../../classad/scope.ts";
import { childrenOf, type Node } from "../../classad/syntax.ts";
import { ABSENT, type ClassAd, ErrorValue, truthOf, type Value } from "../../classad/values.ts";
import { isMonitoringFunction } from "./monitor-functions.ts";

const MAX_TERMS = 6;
const LONGEST_VALUE = 160;

export class Because {
  private readonly terms: readonly Formula[];
  /** A likely spelling is looked for once, not in each of 10,000 ads. */
  private readonly hints = new Map<string, string>();

  constructor(
    private readonly formula: Formula,
    private readonly pairing: Pairing,
  ) {
    const distinct = new Map(termsOf(formula.syntax).map((term) => [unparse(term).toLowerCase(), term]));
    this.terms = [...distinct.values()].slice(0, MAX_TERMS).map((term) => new Formula(term));
  }

  of(ad: ClassAd): string {
    const value = this.pairing.evaluate(this.formula, ad);
    const facts = this.terms.map((term) => this.describe(term, ad));
    if (facts.length > 0 && (truthOf(value) === false || value === undefined)) return facts.join("; ");
    return [`it gives ${shown(value)}`, ...facts].join("; ");
  }

  private describe(term: Formula, ad: ClassAd): string {
    const { syntax } = term;
    const value = this.pairing.evaluate(term, ad);
    const isOfOther = syntax.kind === "select" && /^(other|target)$/i.test(unparse(syntax.base));
    const name = isOfOther ? oneLine(syntax.name, 100) : oneLine(unparse(syntax), LONGEST_VALUE);
    if (value !== undefined) return `${name} is ${shown(value)}`;
    if (isOfOther) return `${name} is not published${this.hint(name, ad)}`;
    const isTheirs = syntax.kind === "attribute" && this.pairing.read(ad, name.toLowerCase()) !== ABSENT;
    return `${name} is undefined${isTheirs ? `; did you mean other.${name}?` : ""}`;
  }

  private hint(name: string, ad: ClassAd): string {
    const hint = this.hints.get(name) ?? didYouMean(name, ad.names().filter(isNear(name)));
    this.hints.set(name, hint);
    return hint;
  }
}

/** GLUE's names are long and alike: one of quite another length is another attribute. */
function isNear(name: string): (other: string) => boolean {
  return (other) => Math.abs(other.length - name.length) <= 2 && other.toLowerCase() !== name.toLowerCase();
}

/** The attributes that it reads, and its questions to monitoring. */
function termsOf(node: Node): Node[] {
  if (node.kind === "attribute") return SCOPES.has(node.name.toLowerCase()) ? [] : [node];
  if (node.kind === "select" || (node.kind === "call" && isMonitoringFunction(node.name))) return [node];
  return node.kind === "ad" ? [] : childrenOf(node).flatMap(termsOf);
}

export function shown(value: Value): string {
  if (value instanceof ErrorValue) return value.limit === undefined ? "an error" : `an error: ${value.limit}`;
  return oneLine(formatValue(value), LONGEST_VALUE);
}
