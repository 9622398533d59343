// Who is paired with whom in the next round. Pure. All suspects are tested at once, each with a partner of its own,
// which is why the number of rounds does not depend on the number of nodes.

import { type Evidence, FEWEST_PARTNERS, partnersIn, STRIKES } from "./evidence.ts";
import { otherRole, type Pair, pairOf, ROLES, type Role } from "./pair-test.ts";

export const MOST_ROUNDS = 8;
/** Enough for four nodes to meet in every way. If no pair has passed by then, there is nobody to compare with. */
const ROUNDS_WITHOUT_A_PASS = 3;

interface Need {
  readonly node: string;
  readonly role: Role;
}

/** `idle` are the nodes that can be had now. No pairs end the sweep. `round` counts from 0. */
export function planRound(evidence: Evidence, idle: ReadonlySet<string>, round: number): Pair[] {
  const { nodes } = evidence.group;
  const isHopeless = round >= ROUNDS_WITHOUT_A_PASS && !nodes.some((node) => evidence.hasPassed(node));
  if (round >= MOST_ROUNDS || isHopeless) return [];

  const free = nodes.filter((node) => idle.has(node) && !evidence.isBlamed(node));
  const table = new Table(evidence, free);
  const open = free.flatMap((node) => evidence.openRoles(node).map((role) => ({ node, role })));
  const suspects = open.filter(({ node }) => !evidence.hasEnoughStrikes(node));
  const unknown = free.filter((node) => !evidence.hasPassed(node) && evidence.openRoles(node).length === 0);
  // Those that are likely to pass come first: each pass gives the next round more partners to choose from.
  const strikes = new Map(suspects.map(({ node }) => [node, evidence.strikesOf(node).length]));
  suspects.sort((a, b) => (strikes.get(a.node) ?? 0) - (strikes.get(b.node) ?? 0));

  for (const need of suspects) table.seatWithWitness(need);
  for (const [test, ...repeats] of evidence.doubtfulLinks()) {
    if (test && repeats.length + 1 < STRIKES) table.seat({ first: test.first, second: test.second });
  }
  for (const need of suspects) table.seatWithStranger(need);
  for (const node of unknown) table.seatWithStranger({ node, role: untriedRole(evidence, node) });
  // With nobody else to meet, a second try tells chance from a fault.
  for (const need of suspects) table.seatAgain(need);
  if (open.some(({ node, role }) => evidence.doubtsOf(node, role).some(({ isRelative }) => isRelative))) {
    table.seatControl();
  }
  if (table.pairs.length === 0) seatWithoutHub(evidence, table, free);
  return table.pairs;
}

/** Among very few nodes, all pairs so far may share one. If that one is slow, its speed passes for the usual. */
function seatWithoutHub(evidence: Evidence, table: Table, free: readonly string[]): void {
  const ran = evidence.tests.filter(({ outcome }) => outcome.kind === "ran");
  const isHub = (node: string): boolean => ran.every(({ first, second }) => first === node || second === node);
  const [first, second] = free.filter((node) => !isHub(node));
  if (first === undefined || second === undefined || !free.some(isHub)) return;
  if (evidence.timesTried({ first, second }) === 0) table.seat({ first, second });
}

/** A test that cannot begin on a node may still reach it from another. */
function untriedRole(evidence: Evidence, node: string): Role {
  return evidence.missedTestsOf(node).at(-1)?.first === node ? "second" : "first";
}

/** The pairs of one round. Partners are the nearest that will do, so that like paths are compared. */
class Table {
  readonly pairs: Pair[] = [];
  private readonly places: ReadonlyMap<string, number>;
  private readonly seated = new Set<string>();
  private readonly everyone: Bench;
  /** By the role in which they have passed. */
  private readonly witnesses: Readonly<Record<Role, Bench>>;

  constructor(
    private readonly evidence: Evidence,
    free: readonly string[],
  ) {
    this.places = new Map(free.map((node, place) => [node, place]));
    const benchOf = (nodes: readonly string[]) => new Bench([...nodes], this.places);
    const passedAs = (role: Role) => benchOf(free.filter((node) => evidence.hasPassed(node, role)));
    this.everyone = benchOf(free);
    this.witnesses = { first: passedAs("first"), second: passedAs("second") };
  }

  seat(pair: Pair): void {
    const nodes = ROLES.map((role) => pair[role]);
    if (!nodes.every((node) => this.places.has(node) && !this.seated.has(node))) return;
    this.pairs.push(pair);
    for (const node of nodes) {
      this.seated.add(node);
      for (const bench of [this.everyone, this.witnesses.first, this.witnesses.second]) bench.remove(node);
    }
  }

  seatWithWitness(need: Need): void {
    const bench = this.witnesses[otherRole(need.role)];
    this.seatFrom(bench, need, (pair) => this.evidence.timesTried(pair) === 0);
    const partners = partnersIn(this.evidence.strikesOf(need.node), need.node);
    if (partners.size >= FEWEST_PARTNERS) this.seatFrom(bench, need, () => true);
  }

  seatWithStranger(need: Need): void {
    const isNew = (pair: Pair): boolean => this.evidence.timesTried(pair) === 0;
    const haveNotMet = (pair: Pair): boolean => isNew(pair) && isNew({ first: pair.second, second: pair.first });
    this.seatFrom(this.everyone, need, haveNotMet);
    this.seatFrom(this.everyone, need, isNew);
  }

  seatAgain(need: Need): void {
    this.seatFrom(this.everyone, need, (pair) => this.evidence.timesTried(pair) === 1);
  }

  /** Two nodes that have passed show what the network gives in the same moment. */
  seatControl(): void {
    const isSound = (node: string): boolean => !this.seated.has(node) && this.evidence.hasPassed(node);
    const [one, other] = [...this.places.keys()].filter(isSound);
    if (one === undefined || other === undefined) return;
    const [pair, turned] = [pairOf(one, "first", other), pairOf(one, "second", other)];
    this.seat(this.evidence.timesTried(turned) < this.evidence.timesTried(pair) ? turned : pair);
  }

  private seatFrom(bench: Bench, { node, role }: Need, fits: (pair: Pair) => boolean): void {
    if (this.seated.has(node)) return;
    const partner = bench.nearest(node, (other) => fits(pairOf(node, role, other)));
    if (partner !== undefined) this.seat(pairOf(node, role, partner));
  }
}

/** Nodes that have no partner yet, in order. */
class Bench {
  constructor(
    private readonly nodes: string[],
    private readonly places: ReadonlyMap<string, number>,
  ) {}

  nearest(node: string, fits: (other: string) => boolean): string | undefined {
    const start = this.indexFor(node);
    for (let step = 0; step < this.nodes.length; step++) {
      const around = [this.nodes[start + step], this.nodes[start - step - 1]];
      const found = around.find((other) => other !== undefined && other !== node && fits(other));
      if (found !== undefined) return found;
    }
    return undefined;
  }

  remove(node: string): void {
    const index = this.indexFor(node);
    if (this.nodes[index] === node) this.nodes.splice(index, 1);
  }

  /** Where the node is, or would be. */
  private indexFor(node: string): number {
    const placeOf = (name = ""): number => this.places.get(name) ?? 0;
    let [low, high] = [0, this.nodes.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (placeOf(this.nodes[middle]) < placeOf(node)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
