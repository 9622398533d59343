// What the tests so far prove about a group of like nodes. Pure.
//
// A bad test does not say which of its nodes is at fault. It counts against one only if the other has passed in the
// same role with someone else, and only for as long as the node itself has not.

import type { Speed } from "../../contracts/probe-sweep.ts";
import { otherRole, type Pair, type PairTest, pairKey, ROLES, type Role } from "./pair-test.ts";
import { bestSpeeds, normOf, type SpeedLimits, whyBeyondLimits, whySlowerThan } from "./speeds.ts";

/** With one test in 200 failing by chance, two would blame a sound node in every fourth sweep of 10,000. */
export const STRIKES = 3;
/** Speed is noisier than failure, so mere slowness takes more, and the usual speed must have been seen repeatedly. */
const SLOW_STRIKES = 4;
const FEWEST_CONTROLS = 3;
/** With one, the fault could be the link between them. */
export const FEWEST_PARTNERS = 2;

export interface Group {
  /** Neighbours in this list are taken to be near each other. */
  readonly nodes: readonly string[];
  /** They are only here for want of a like partner, so their speed is not compared. */
  readonly unlike?: ReadonlySet<string>;
  /** They were blamed before, and must pass in both roles. */
  readonly formerlyBad?: ReadonlySet<string>;
  /** It stands in while every figure comes from a pair with one of those. */
  readonly formerUsual?: Speed;
}

export interface BadTest extends PairTest {
  readonly fault: string;
  /** It was only slower than others. */
  readonly isRelative: boolean;
}

interface RoleRecord {
  hasPassed: boolean;
  readonly bad: BadTest[];
}

export class Evidence {
  readonly usual: Speed | undefined;
  /** How many tests the usual speed rests on. */
  readonly controls: number;
  readonly best: ReadonlyMap<string, Speed>;
  private readonly records = new Map<string, Record<Role, RoleRecord>>();
  private readonly byPair = new Map<string, PairTest[]>();
  private readonly badByPair = new Map<string, BadTest[]>();
  private readonly notRun = new Map<string, PairTest[]>();
  private readonly blamed = new Set<string>();

  constructor(
    readonly group: Group,
    readonly tests: readonly PairTest[],
    private readonly limits: SpeedLimits,
  ) {
    this.best = bestSpeeds(tests);
    const alike = tests.filter((test) => !involves(test, group.unlike));
    const isFresh = alike.some((test) => test.outcome.kind === "ran" && !involves(test, group.formerlyBad));
    const norm = normOf(alike, limits);
    this.usual = isFresh ? norm?.usual : (group.formerUsual ?? norm?.usual);
    this.controls = norm?.tests ?? 0;
    for (const test of tests) this.take(test);
    for (const node of group.nodes) {
      const strikes = this.strikesOf(node);
      const isCertain = strikes.filter(({ isRelative }) => !isRelative).length >= STRIKES;
      if (this.hasEnoughStrikes(node) && (isCertain || this.controls >= FEWEST_CONTROLS)) this.blamed.add(node);
    }
  }

  hasEnoughStrikes(node: string): boolean {
    const strikes = this.strikesOf(node);
    const needed = strikes.some(({ isRelative }) => isRelative) ? SLOW_STRIKES : STRIKES;
    return strikes.length >= needed && partnersIn(strikes, node).size >= FEWEST_PARTNERS;
  }

  isBlamed(node: string): boolean {
    return this.blamed.has(node);
  }

  /** In either role, if none is named. */
  hasPassed(node: string, role?: Role): boolean {
    const record = this.records.get(node);
    if (record === undefined) return false;
    return role === undefined ? record.first.hasPassed || record.second.hasPassed : record[role].hasPassed;
  }

  /** The bad tests that count against it. */
  strikesOf(node: string): BadTest[] {
    return ROLES.flatMap((role) => {
      const other = otherRole(role);
      return this.unanswered(node, role).filter((test) => this.hasPassed(test[other], other));
    });
  }

  /** Its bad tests that neither a pass of its own nor a partner's blame explains. */
  doubtsOf(node: string, role: Role): BadTest[] {
    return this.unanswered(node, role).filter((test) => !this.isBlamed(test[otherRole(role)]));
  }

  /** The roles in which it has yet to pass. */
  openRoles(node: string): Role[] {
    if (this.group.formerlyBad?.has(node)) return ROLES.filter((role) => !this.hasPassed(node, role));
    return ROLES.filter((role) => this.doubtsOf(node, role).length > 0);
  }

  /** Those that did not run, too. */
  timesTried(pair: Pair): number {
    return this.byPair.get(pairKey(pair))?.length ?? 0;
  }

  missedTestsOf(node: string): readonly PairTest[] {
    return this.notRun.get(node) ?? [];
  }

  /** The tests of each pair that has never passed, although both of its nodes have with others. */
  doubtfulLinks(): BadTest[][] {
    return [...this.badByPair].flatMap(([key, bad]) => {
      const ran = this.byPair.get(key)?.filter(({ outcome }) => outcome.kind !== "not-run");
      const bothPass = bad.every((test) => ROLES.every((role) => this.hasPassed(test[role], role)));
      return bothPass && ran?.length === bad.length ? [bad] : [];
    });
  }

  private unanswered(node: string, role: Role): readonly BadTest[] {
    const record = this.records.get(node)?.[role];
    return record === undefined || record.hasPassed ? [] : record.bad;
  }

  private take(test: PairTest): void {
    append(this.byPair, pairKey(test), test);
    if (test.outcome.kind === "not-run") {
      for (const role of ROLES) append(this.notRun, test[role], test);
      return;
    }
    const bad = this.asBad(test);
    if (bad) append(this.badByPair, pairKey(test), bad);
    for (const role of ROLES) {
      const record = this.records.get(test[role]) ?? { first: noRecord(), second: noRecord() };
      this.records.set(test[role], record);
      if (bad) record[role].bad.push(bad);
      else record[role].hasPassed = true;
    }
  }

  private asBad(test: PairTest): BadTest | undefined {
    const { outcome } = test;
    if (outcome.kind !== "ran") return { ...test, fault: outcome.cause, isRelative: false };
    const beyond = whyBeyondLimits(outcome.speed, this.limits);
    if (beyond !== undefined) return { ...test, fault: beyond, isRelative: false };
    if (this.usual === undefined || involves(test, this.group.unlike)) return undefined;
    const slower = whySlowerThan(this.usual, outcome.speed, this.limits);
    return slower === undefined ? undefined : { ...test, fault: slower, isRelative: true };
  }
}

export function partnersIn(tests: readonly Pair[], node: string): Set<string> {
  return new Set(tests.map(({ first, second }) => (first === node ? second : first)));
}

function involves({ first, second }: Pair, nodes: ReadonlySet<string> | undefined): boolean {
  return nodes !== undefined && (nodes.has(first) || nodes.has(second));
}

function noRecord(): RoleRecord {
  return { hasPassed: false, bad: [] };
}

function append<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
