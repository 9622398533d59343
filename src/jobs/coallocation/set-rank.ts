// A job's Requirements and Rank for a set of queues. `other` is each queue in turn, and its groupGlueCEUniqueId the set.

import type { Clock } from "../../base/clock.ts";
import { InputError } from "../../base/errors.ts";
import { unparse } from "../../classad/index.ts";
import { ExpressionTooCostly, type Formula, Pairing } from "../../classad/pairing.ts";
import { childrenOf, type Node } from "../../classad/syntax.ts";
import { type ClassAd, numberOf, truthOf, type Value } from "../../classad/values.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import { type Candidate, GROUP_ATTRIBUTE, GroupAd } from "../matching/candidate.ts";
import { type Clause, expressionsOf } from "../matching/job-expressions.ts";
import type { MonitorFunctions } from "../matching/monitor-functions.ts";

export interface Ranked {
  /** Null where Rank is no number. */
  readonly rank: number | null;
  /** It rests on assumed figures, since some were not measured. */
  readonly isEstimate: boolean;
}

const GROUP_KEY = GROUP_ATTRIBUTE.toLowerCase();

export class SetRank {
  /** The clauses of Requirements that a queue can meet or fail by itself. */
  readonly requirementsOfEach: string | null;
  private readonly clausesOfSet: readonly Clause[];
  private readonly rank: Formula;
  /** It reads nothing of a queue but its set, and so is the same for all of them. */
  private readonly isRankShared: boolean;
  private readonly measured: Pairing;
  private readonly assuming: Pairing;

  constructor(spec: JobSpec, clock: Pick<Clock, "now">, functions: MonitorFunctions) {
    const { ad, clauses, rank } = expressionsOf(spec);
    const ofSet = ({ formula }: Clause): boolean => namesIn(formula.syntax, ad).has(GROUP_KEY);
    const ofEach = clauses.filter((clause) => !ofSet(clause)).map(({ formula }) => `(${unparse(formula.syntax)})`);
    this.requirementsOfEach = ofEach.join(" && ") || null;
    this.clausesOfSet = clauses.filter(ofSet);
    this.rank = rank;
    const names = [...namesIn(rank.syntax, ad)];
    this.isRankShared = names.every((name) => [GROUP_KEY, "other", "target"].includes(name));
    this.measured = new Pairing(ad, clock, functions.table);
    this.assuming = new Pairing(ad, clock, functions.assumingTable);
  }

  /** The first clause of Requirements that the set as a whole fails. */
  failedClause(set: readonly Candidate[]): string | undefined {
    const holds = ({ formula }: Clause): boolean =>
      set.every((one) => truthOf(evaluate("Requirements", this.measured, formula, new GroupAd(one, set))) === true);
    return this.clausesOfSet.find((clause) => !holds(clause))?.text;
  }

  /** The mean over its queues, each weighed by the CPUs that it gives. */
  of(set: readonly Candidate[], cpus: readonly number[]): Ranked {
    const rank = this.mean(this.measured, set, cpus);
    if (rank !== null) return { rank, isEstimate: false };
    const estimate = this.mean(this.assuming, set, cpus);
    return { rank: estimate, isEstimate: estimate !== null };
  }

  private mean(pairing: Pairing, set: readonly Candidate[], cpus: readonly number[]): number | null {
    let [sum, weights] = [0, 0];
    for (const [index, one] of set.entries()) {
      const rank = numberOf(evaluate("Rank", pairing, this.rank, new GroupAd(one, set)));
      if (rank === undefined || !Number.isFinite(rank)) return null;
      if (this.isRankShared) return rank;
      sum += rank * (cpus[index] ?? 0);
      weights += cpus[index] ?? 0;
    }
    return sum / weights;
  }
}

function evaluate(place: string, pairing: Pairing, formula: Formula, other: ClassAd): Value {
  pairing.allowFor(1);
  try {
    return pairing.evaluate(formula, other);
  } catch (error) {
    if (!(error instanceof ExpressionTooCostly)) throw error;
    throw new InputError(`${place} passes a limit for a set of sites: ${error.message}`, { cause: error });
  }
}

/** In lower case, the attributes that it names, and those that the job's own among them name. */
function namesIn(syntax: Node, job: ClassAd): Set<string> {
  const names = new Set<string>();
  const nodes = [syntax];
  for (const node of nodes) {
    for (const child of childrenOf(node)) nodes.push(child);
    if ((node.kind !== "attribute" && node.kind !== "select") || names.has(node.name.toLowerCase())) continue;
    names.add(node.name.toLowerCase());
    const own = job.syntaxOf(node.name);
    if (own) nodes.push(own);
  }
  return names;
}
