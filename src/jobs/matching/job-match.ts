// One job against offers: which candidates match and how they rank, and why each of the others does not.

import type { Clock } from "../../base/clock.ts";
import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { Question, TableAd } from "../../classad/ad-table.ts";
import { aspectsOf } from "../../classad/dependence.ts";
import { unparse } from "../../classad/index.ts";
import { ExpressionTooCostly, type Formula, Pairing } from "../../classad/pairing.ts";
import { ABSENT, type ExtraFunctions, numberOf, truthOf } from "../../classad/values.ts";
import type { Prospect } from "../../contracts/broker.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import { AdView, KEYS } from "./ad-view.ts";
import { Because } from "./because.ts";
import type { Candidate, Offer } from "./candidate.ts";
import { type Demand, demandsOf, type Use } from "./demands.ts";
import { type Clause, expressionsOf, type JobExpressions } from "./job-expressions.ts";
import { type MpiNeed, mpiNeedsOf } from "./mpi-needs.ts";
import { failuresAt, probeDemand } from "./probe-demands.ts";

export interface Match {
  readonly candidate: Candidate;
  /** Null where Rank is no number. */
  readonly rank: number | null;
  readonly prospect?: Prospect;
}

export interface Failure {
  readonly clause: string;
  readonly because: string;
}

export interface Rejection {
  readonly candidate: Candidate;
  readonly failed: Failure[];
}

interface Test extends Question {
  readonly clause: string;
  readonly limit?: string;
  because(ad: TableAd): string;
}

/** A clause that fails is evaluated again, and so is each of its terms. */
const EVALUATIONS_TO_EXPLAIN = 3;
const SHOWN_DOUBTS = 20;

export class JobMatch {
  /** Whether its order of matches depends on their prospects. */
  readonly weighsProspects: boolean;
  private readonly readsProspects: boolean;
  private readonly expressions: JobExpressions;
  private readonly pairing: Pairing;
  private readonly tests: readonly Test[];
  private readonly probed: readonly MpiNeed[];

  /** Here and below, InputError means that the job's own expressions are at fault. */
  constructor(spec: JobSpec, clock: Pick<Clock, "now">, functions?: ExtraFunctions, use?: Use) {
    this.expressions = expressionsOf(spec);
    this.readsProspects = /Drover(Start|Transfer)Seconds/i.test(`${spec.rank} ${spec.ad}`);
    this.weighsProspects = this.expressions.ranksByStart || this.readsProspects;
    this.pairing = new Pairing(this.expressions.ad, clock, functions);
    const clauses = this.expressions.clauses.map(({ formula }) => formula.syntax);
    this.probed = spec.ignoreProbes ? [] : mpiNeedsOf(spec, clauses);
    this.tests = [
      ...[...demandsOf(spec, use), ...this.probed.map(probeDemand)].map((demand) => this.testOfDemand(demand)),
      ...this.expressions.clauses.map((clause) => this.testOfClause(clause)),
      this.testOfAd(),
    ];
  }

  /** In the order of the offer. */
  matches({ table, candidates }: Offer): Match[] {
    const { pairing } = this;
    pairing.allowFor(candidates.length);
    const tests = this.tests.filter(({ limit }) => limit === undefined || table.has(limit));
    return table
      .select(tests, pairing.my)
      .map((ad) => ({ candidate: candidates[ad.row] as Candidate, rank: this.rankOf(ad) }));
  }

  /** The match as it ranks once its prospect is known. */
  withProspect(match: Match, prospect: Prospect, { table }: Offer): Match {
    const { startSeconds, transferSeconds } = prospect;
    if (this.expressions.ranksByStart) {
      const wait = prospect.startFrom === "asked" ? startSeconds : match.rank && -match.rank;
      return { ...match, prospect, rank: wait === null ? null : -(wait + transferSeconds) };
    }
    if (!this.readsProspects) return { ...match, prospect };
    // Each job that reads them sets them first.
    table.set(match.candidate.ad, "DroverStartSeconds", startSeconds ?? 0);
    table.set(match.candidate.ad, "DroverTransferSeconds", transferSeconds);
    return { ...match, prospect, rank: this.rankOf(match.candidate.ad) };
  }

  /** Of those that are not among the `matches`, with every clause that fails. */
  rejections({ candidates }: Offer, matches: readonly Match[]): Rejection[] {
    this.pairing.allowFor(EVALUATIONS_TO_EXPLAIN * candidates.length);
    const matched = new Set(matches.map(({ candidate }) => candidate));
    const failuresOf = (ad: TableAd): Failure[] =>
      this.tests.filter((test) => !test.holds(ad)).map(({ clause, because }) => ({ clause, because: because(ad) }));
    return candidates
      .filter((candidate) => !matched.has(candidate))
      .map((candidate) => ({ candidate, failed: failuresOf(candidate.ad) }));
  }

  warnings(matches: readonly Match[]): string[] {
    const { unknownFunctions, rank } = this.expressions;
    const warnings = unknownFunctions.map((name) => `there is no function ${oneLine(name, 100)}()`);
    const doubts = matches.flatMap(({ candidate }) => {
      const doubt = this.doubtOf(candidate);
      return doubt ? `${candidate.site} comes after other sites, as the job names no MPI flavour and ${doubt}` : [];
    });
    warnings.push(...[...new Set(doubts)].slice(0, SHOWN_DOUBTS));
    const unranked = matches.filter((match) => match.rank === null);
    const [first] = unranked;
    if (first === undefined) return warnings;
    const why = new Because(rank, this.pairing).of(first.candidate.ad);
    return [...warnings, `Rank is no number for ${unranked.length} of the matches, which come last: ${why}`];
  }

  /** Of a match: the failed probes of an MPI that the job may or may not use. */
  doubtOf(candidate: Candidate): string | undefined {
    return this.probed.includes("mpi") ? failuresAt(this.view(candidate), "mpi") : undefined;
  }

  view({ ad }: Candidate): AdView {
    return new AdView(this.pairing, ad);
  }

  private rankOf(ad: TableAd): number | null {
    const rank = numberOf(this.evaluate("Rank", this.expressions.rank, ad));
    return rank !== undefined && Number.isFinite(rank) ? rank : null;
  }

  private evaluate(place: string, formula: Formula, ad: TableAd) {
    try {
      return this.pairing.evaluate(formula, ad);
    } catch (error) {
      if (!(error instanceof ExpressionTooCostly)) throw error;
      const text = oneLine(unparse(formula.syntax), 200);
      const advice = /regexp|replace/i.test(text) ? "; simplify the regular expression" : "";
      throw new InputError(`${place} passes a limit at ${text}: ${error.message}${advice}`, { cause: error });
    }
  }

  private testOfDemand({ clause, keys, limit, refusal }: Demand): Test {
    const refusalOf = (ad: TableAd): string | undefined => refusal(new AdView(this.pairing, ad));
    const aspects = keys.map((key) => ({ key }));
    return { clause, aspects, limit, holds: (ad) => refusalOf(ad) === undefined, because: (ad) => refusalOf(ad) ?? "" };
  }

  private testOfClause({ text, formula }: Clause): Test {
    let because: Because | undefined;
    return {
      clause: text,
      aspects: aspectsOf(formula.syntax, this.pairing.my, "my"),
      holds: (ad) => truthOf(this.evaluate("Requirements", formula, ad)) === true,
      because: (ad) => {
        because ??= new Because(formula, this.pairing);
        return because.of(ad);
      },
    };
  }

  /** A match goes both ways. */
  private testOfAd(): Test {
    return {
      clause: "to meet the queue's own Requirements",
      aspects: [{ key: KEYS.requirements }],
      holds: (ad) => {
        const value = this.pairing.read(ad, KEYS.requirements);
        return value === ABSENT || truthOf(value) === true;
      },
      because(ad) {
        const syntax = ad.syntaxOf(KEYS.requirements);
        return syntax ? `they are ${oneLine(unparse(syntax), 300)}` : "they admit no job";
      },
    };
  }
}
