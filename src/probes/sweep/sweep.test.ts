import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MAIN_PARTITION, PAIR_FAILS, pairRuns } from "../../../test/support/pair-stand.ts";
import { batchNode } from "../../../test/support/repair-stand.ts";
import { Random } from "../../base/random.ts";
import type { SweepResult } from "../../contracts/probe-sweep.ts";
import type { Pair, PairOutcome } from "./pair-test.ts";
import { MOST_ROUNDS } from "./plan-round.ts";
import { sweepSchema } from "./settings.ts";
import { sweep } from "./sweep.ts";

const namesUpTo = (count: number): string[] => Array.from({ length: count }, (_, index) => `n${index + 1}`);
const has = ({ first, second }: Pair, nodes: readonly string[]) => nodes.includes(first) || nodes.includes(second);
const having = ({ nodes }: SweepResult, ...verdicts: string[]) =>
  nodes.filter(({ verdict }) => verdicts.includes(verdict)).map(({ node }) => node);
const blamed = (result: SweepResult) => having(result, "broken", "slow");

interface Cluster {
  changes?: (node: string, listing: number) => object;
  settings?: object;
  order?: object;
  partitions?: object[];
}

/** Also holds every sweep to the rules: only idle nodes, each in one pair at a time, and a bounded number of rounds. */
async function sweepOf(count: number, play: (pair: Pair) => PairOutcome, cluster: Cluster = {}) {
  const { changes = () => ({}), settings = {}, order = {}, partitions = [MAIN_PARTITION] } = cluster;
  const batches = [];
  let listings = 0;
  let seated = new Set<string>();
  const means = {
    async nodes() {
      seated = new Set();
      listings++;
      return namesUpTo(count).map((name) => batchNode(name, changes(name, listings)));
    },
    partitions: async () => partitions,
    async runPairs(batch) {
      batches.push(batch);
      for (const node of batch.pairs.flatMap(({ first, second }) => [first, second])) {
        const { busy, drain } = batch.listing.get(node);
        if (seated.has(node) || busy || drain) throw new Error(`${node} is not free`);
        seated.add(node);
      }
      return batch.pairs.map((pair) => ({ ...pair, outcome: play(pair) }));
    },
  };
  const { signal } = new AbortController();
  const result = await sweep(means, { settings: sweepSchema().parse(settings), turn: 0, signal, ...order });
  expect(result.rounds).toBeLessThanOrEqual(MOST_ROUNDS);
  return { ...result, batches };
}

function faults(broken: readonly string[], slow: readonly string[] = []) {
  return (pair: Pair) => (has(pair, broken) ? PAIR_FAILS : pairRuns(has(pair, slow) ? 0.1 : 1));
}

function pickSome(random: Random, count: number, wanted: number): string[] {
  const picked = new Set<number>();
  while (picked.size < wanted) picked.add(random.between(1, count));
  return [...picked].map((number) => `n${number}`);
}

const inOrder = (nodes: readonly string[]) => nodes.toSorted((a, b) => Number(a.slice(1)) - Number(b.slice(1)));
const seeds = fc.integer({ min: 0, max: 2 ** 31 });
const check = (property, numRuns = 150) => fc.assert(property, { seed: 9, numRuns });

describe("rounds", () => {
  test.each([
    [2, 1],
    [3, 3],
    [64, 1],
    [65, 2],
  ])("%i sound nodes pass in %i", async (count, rounds) => {
    const result = await sweepOf(count, faults([]));
    expect(result).toMatchObject({ status: "OK", rounds, findings: [] });
    expect(having(result, "passed")).toHaveLength(count);
  });

  test.each([6, 101, 10_000])("one broken node among %i is named in three", async (count) => {
    const result = await sweepOf(count, faults(["n2"]));
    expect(result).toMatchObject({ status: "CRITICAL", rounds: 3 });
    expect(result.summary).toBe(`n2 breaks MPI; ${count - 1} nodes passed in 3 rounds`);
    expect(result.nodes[1]).toMatchObject({ verdict: "broken", stage: "launch", output: "no route to host" });
  });

  test("500 broken and 500 slow nodes among 10,000 take no more than five, in a few allocations", async () => {
    const bad = pickSome(new Random(1), 10_000, 1000);
    const [broken, slow] = [new Set(bad.slice(0, 500)), new Set(bad.slice(500))];
    const result = await sweepOf(10_000, ({ first, second }) => {
      if (broken.has(first) || broken.has(second)) return PAIR_FAILS;
      return pairRuns(slow.has(first) || slow.has(second) ? 0.1 : 1);
    });
    expect([having(result, "broken"), having(result, "slow")]).toEqual([inOrder([...broken]), inOrder([...slow])]);
    expect(having(result, "passed")).toHaveLength(9000);
    expect(result.rounds).toBeLessThanOrEqual(5);
    expect(result.batches.length).toBeLessThan(50);
  });
});

describe("blame", () => {
  test("every bad node is named and every other passes, up to a quarter of them", () =>
    check(
      fc.asyncProperty(fc.integer({ min: 3, max: 120 }), seeds, async (count, turn) => {
        const random = new Random(turn);
        const bad = pickSome(random, count, random.between(1, Math.max(1, Math.floor(count / 4))));
        const split = random.between(0, bad.length);
        const [broken, slow] = [bad.slice(0, split), bad.slice(split)];
        const result = await sweepOf(count, faults(broken, slow), { order: { turn } });
        expect([having(result, "broken"), having(result, "slow")]).toEqual([inOrder(broken), inOrder(slow)]);
        expect(having(result, "passed")).toHaveLength(count - bad.length);
      }),
    ));

  test("no sound node is blamed, however many are bad in whichever role, turn busy, or do not start", () =>
    check(
      fc.asyncProperty(fc.integer({ min: 2, max: 40 }), seeds, async (count, seed) => {
        const random = new Random(seed);
        const some = () => pickSome(random, count, random.between(0, random.between(0, count)));
        const [asFirst, asSecond, slow] = [some(), some(), some()];
        const play = (pair: Pair): PairOutcome => {
          if (random.next() < 0.1) return { kind: "not-run", cause: "taken" };
          if (asFirst.includes(pair.first) || asSecond.includes(pair.second)) return PAIR_FAILS;
          return pairRuns(has(pair, slow) ? 0.1 : 1);
        };
        const result = await sweepOf(count, play, { changes: () => ({ busy: random.next() < 0.2 }) });
        expect([...asFirst, ...asSecond, ...slow]).toEqual(expect.arrayContaining(blamed(result)));
      }),
      300,
    ));

  test("two bad nodes among four are both named, wherever they stand", async () => {
    for (const bad of ["12", "13", "14", "23", "24", "34"].map((digits) => [...digits].map((digit) => `n${digit}`))) {
      const result = await sweepOf(4, faults(bad));
      expect(having(result, "broken")).toEqual(bad);
      expect(having(result, "passed")).toHaveLength(2);
    }
  });

  test("a node that fails only when it is launched on is tested so again", async () => {
    const result = await sweepOf(8, ({ second }) => (second === "n4" ? PAIR_FAILS : pairRuns()));
    expect(blamed(result)).toEqual(["n4"]);
  });

  test("noise on 10,000 nodes blames nobody, and hides nobody", async () => {
    const random = new Random(2);
    const result = await sweepOf(10_000, (pair) => {
      if (has(pair, ["n77"]) || random.next() < 0.002) return PAIR_FAILS;
      return pairRuns(random.next() < 0.003 ? 0.1 : 0.7 + 0.3 * random.next(), 2 + 2 * random.next());
    });
    expect([blamed(result), result.links]).toEqual([["n77"], []]);
    expect(having(result, "passed")).toHaveLength(9999);
  });

  test("a bad link is told as one, and neither of its ends is blamed", async () => {
    const result = await sweepOf(10, (pair) => (has(pair, ["n3"]) && has(pair, ["n4"]) ? PAIR_FAILS : pairRuns()));
    expect(result).toMatchObject({ status: "WARNING", links: [{ nodes: ["n3", "n4"] }] });
    expect(having(result, "passed")).toHaveLength(10);
  });

  test.each([2, 3, 1000])("where all %i fail it is critical, and nobody is blamed", async (count) => {
    const result = await sweepOf(count, () => PAIR_FAILS);
    expect(result).toMatchObject({ status: "CRITICAL", rounds: Math.min(count, 3), findings: [{ code: "unclear" }] });
    expect(having(result, "unclear")).toHaveLength(count);
  });

  test("a suspect that a user's job takes stays unclear", async () => {
    const changes = (node: string, listing: number) => ({ busy: node === "n1" && listing > 1 });
    const result = await sweepOf(6, faults(["n1"]), { changes });
    expect([result.status, having(result, "unclear"), blamed(result)]).toEqual(["WARNING", ["n1"], []]);
  });
});

describe("speed", () => {
  test("latency counts too, and the message has the figure beside the usual one", async () => {
    const result = await sweepOf(6, (pair) => pairRuns(1, has(pair, ["n5"]) ? 40 : 2));
    expect(result.status).toBe("WARNING");
    expect(result.nodes[4].message).toMatch(/^is slow with n\[.*: latency is 40 us \(usual 2 us\)$/);
  });

  test.each([3, 4, 8, 32])("speeds that scatter a hundredfold hardly ever blame one of %i", async (count) => {
    const random = new Random(count);
    let blames = 0;
    for (let sweeps = 0; sweeps < 100; sweeps++) {
      const result = await sweepOf(count, () => pairRuns(0.01 ** random.next()));
      expect(result.status).not.toBe("CRITICAL");
      blames += blamed(result).length;
    }
    expect(blames).toBeLessThanOrEqual(2);
  });

  test("other hardware is compared with its own kind, and a lone node with nobody", async () => {
    const old = ["n2", "n4", "n6", "n12"];
    const changes = (node: string) => (old.includes(node) ? { cpus: node === "n12" ? 1 : 2 } : {});
    expect(await sweepOf(12, faults([], old), { changes })).toMatchObject({ status: "OK", findings: [] });
  });

  test("a slower half that the batch system cannot tell apart is not blamed", async () => {
    const result = await sweepOf(20, faults([], namesUpTo(10)));
    expect([blamed(result), having(result, "unclear")]).toEqual([[], namesUpTo(10)]);
  });

  test("a fixed limit notices that all are slow", async () => {
    const result = await sweepOf(6, () => pairRuns(0.01), { settings: { min_bandwidth: "1GB/s" } });
    expect([result.status, blamed(result)]).toEqual(["CRITICAL", []]);
  });

  test("a node that was slow is not cleared by comparison with itself", async () => {
    const order = { formerlyBad: new Set(["n1"]), formerUsual: { latencyUs: 2, bandwidthBytesPerSecond: 2 ** 33 } };
    expect(having(await sweepOf(2, faults([], ["n1"]), { order }), "passed")).toEqual([]);
    expect(having(await sweepOf(2, faults([]), { order }), "passed")).toEqual(["n1", "n2"]);
  });
});

describe("which nodes", () => {
  test("busy, drained, reserved and sleeping ones are left alone, with the reason", async () => {
    const states = { n1: { busy: true }, n2: { drain: true, state: "drained" }, n3: { reserved: true } };
    const more = { n4: { powerSaved: true, state: "powered-down" }, n5: { partitions: ["closed"] } };
    const result = await sweepOf(7, faults([]), { changes: (node) => ({ ...states, ...more })[node] });
    expect(result.summary).toBe("2 nodes passed in 1 round; 5 not tested");
    expect(result.findings.map(({ message }) => message)).toEqual([
      "n1 not tested: jobs are running on it",
      "n2 not tested: it is drained",
      "n3 not tested: it is in a reservation",
      "n4 not tested: it is powered-down",
      "n5 not tested: it is in no partition that is up and takes the sweep's jobs",
    ]);
  });

  test("it is UNKNOWN if no pair runs, and an unknown name is refused", async () => {
    expect((await sweepOf(1, faults([]))).status).toBe("UNKNOWN");
    const refused = await sweepOf(4, () => ({ kind: "not-run", cause: "Invalid account" }));
    expect(refused.summary).toBe("no pair of nodes could be tested; n[1-4] not tested: Invalid account");
    const order = { nodes: new Set(["n1", "x"]) };
    await expect(sweepOf(4, faults([]), { order })).rejects.toThrow("the batch system has no node called x");
  });

  test("an allocation stays within one partition and its limit", async () => {
    const partitions = [MAIN_PARTITION, { ...MAIN_PARTITION, name: "gpu", isDefault: false, maxNodesPerJob: 3 }];
    const changes = (node: string) => ({ partitions: [Number(node.slice(1)) > 4 ? "gpu" : "main"] });
    const { batches } = await sweepOf(8, faults([]), { partitions, changes });
    const sizes = batches.map(({ partition, pairs }) => `${partition.name} ${pairs.length}`);
    expect(sizes).toEqual(["main 2", "gpu 1", "gpu 1"]);
  });
});
