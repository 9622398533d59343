import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { projectStores } from "../../../test/support/stores.ts";
import { Baselines, baselineMigrations } from "./baselines.ts";
import { DriftAnalyzer } from "./drift.ts";
import { judgeNodesByJobs } from "./failing-jobs.ts";
import { decaySchema } from "./settings.ts";

const HOUR = 3_600_000;
const NODES = Array.from({ length: 12 }, (_, index) => `n${index + 1}`);

/** Seeded, from 0 to 1. */
function chance(seed: number) {
  const draws = fc.sample(fc.noBias(fc.nat(9999)), { seed, numRuns: 4999 });
  let next = 0;
  return () => draws[next++ % draws.length] / 10_000;
}

describe("drift", () => {
  /** Nodes that warm by 0.4 C for each percent of load, and differ by a few degrees. */
  async function cluster(likenessOf = (_node: string) => "cpu") {
    const clock = new ManualClock();
    const store = await projectStores.open(baselineMigrations);
    const settings = decaySchema().parse({});
    const make = () =>
      new DriftAnalyzer({ settings: () => settings, likenessOf, baselines: new Baselines(store), clock });
    let analyzer = make();
    const random = chance(1);

    /** Runs a window, and gives its warnings. */
    async function window(changesOf = (_node: string) => ({}), lastsMs = HOUR) {
      for (const [index, sender] of NODES.entries()) {
        const { load = 98, hotter = 0, hertz = 3e9, errors = 0 } = changesOf(sender);
        const send = (group, payload) =>
          analyzer.consume({ type: `metric.${group}`, sender, payload, replayed: false });
        for (let sample = 0; sample < 5; sample++) {
          send("cpu", { values: { busy_percent: load } });
          send("temperature", {
            instances: { cpu0: { value_celsius: 30 + 0.4 * load + (index % 4) + 2 * random() + hotter } },
          });
          send("clockspeed", { values: { mean_hertz: hertz } });
          send("infiniband", { instances: { "mlx5_0:1": { errors_per_second: errors } } });
        }
      }
      await clock.advance(lastsMs);
      const findings = [];
      await analyzer.conclude({ publish: (_, payload) => findings.push(payload) });
      return findings.flatMap(({ node = "site", results }) =>
        results
          .filter(({ status }) => status !== "ok")
          .map(({ id, status, message }) => `${node} ${id} ${status}: ${message}`),
      );
    }
    const restart = () => {
      analyzer = make();
    };
    return { window, restart };
  }
  const only = (name: string, changes) => (node: string) => (node === name ? changes : {});

  test("a node that is hot, slow or error-prone among its peers gets a warning with value and limit", async () => {
    const { window } = await cluster();
    expect(await window()).toEqual([]);
    expect(await window(only("n3", { hotter: 14 }))).toEqual([
      expect.stringMatching(
        /^n3 drift-temperature warning: temperature.value_celsius\{cpu0\} at 90-100% load is 8\d.\d C, against 7\d.\d C among 12 like nodes \(limit 8\d.\d C\)$/,
      ),
    ]);
    expect(await window(only("n4", { hertz: 2.4e9 }))).toEqual([
      expect.stringMatching(/^n4 drift-clock .*2.40 GHz.*limit 2.70 GHz/),
    ]);
    expect(await window(only("n5", { errors: 0.1 }))).toEqual([
      expect.stringMatching(/^n5 drift-errors .*360 an hour/),
    ]);
  });

  test("a busy node among idle ones, an idle CPU's low clock, a cool node and other hardware are no drift", async () => {
    const { window } = await cluster((node) => (node === "n9" ? "gpu" : "cpu"));
    expect(await window((node) => (node === "n1" ? {} : { load: 2 }))).toEqual([]);
    expect(await window((node) => ({ load: 2, hertz: node === "n1" ? 8e8 : 3e9 }))).toEqual([]);
    expect(await window(only("n2", { hotter: -15 }))).toEqual([]);
    expect(await window(only("n9", { hotter: 20 }))).toEqual([]);
  });

  test("a group that warms by a fifth of a degree a day is caught, across restarts, and no node is blamed", async () => {
    const { window, restart } = await cluster();
    const warnings = new Map();
    for (let day = 0; day < 45; day++) {
      if (day % 10 === 0) restart();
      for (const warning of await window(() => ({ hotter: Math.max(0, day - 10) / 5 }), 24 * HOUR))
        warnings.set(day, warning);
    }
    expect(Math.min(...warnings.keys())).toBeGreaterThan(30);
    expect(warnings.get(44)).toMatch(/^site drift-temperature.cpu warning: .* in the group's past/);
  });
});

describe("failing jobs", () => {
  const RATES = { careful: 0.02, usual: 0.15, sloppy: 0.7 };
  function week(seed: number, rateOn = (_node: string, _index: number) => 0) {
    const random = chance(seed);
    return Array.from({ length: 1200 }, (_, index) => {
      const user = Object.keys(RATES)[Math.floor(random() * 3)];
      const node = NODES[Math.floor(random() * NODES.length)];
      const outcome = random() < Math.max(RATES[user], rateOn(node, index)) ? "failed" : "completed";
      return { user, nodes: [node], outcome, endedAt: index };
    });
  }
  const flagged = (jobs) =>
    [...judgeNodesByJobs(jobs)].filter(([, { status }]) => status !== "ok").map(([node]) => node);
  const burst = (user: string, outcome: string) =>
    Array.from({ length: 200 }, () => ({ user, nodes: ["n1"], outcome, endedAt: 9999 }));

  test("a node that fails most jobs is flagged, and healthy ones are not", () => {
    for (let seed = 1; seed <= 10; seed++) {
      expect(flagged(week(seed))).toEqual([]);
      expect(flagged(week(seed, (node) => (node === "n7" ? 0.97 : 0)))).toEqual(["n7"]);
    }
  });

  test("a node that swallows a careful user's array is flagged", () => {
    expect(flagged([...week(1), ...burst("careful", "failed")])).toEqual(["n1"]);
  });

  test("a newcomer's or a sloppy user's failures, cancelled jobs and a mended node's past blame no node", () => {
    for (const jobs of [burst("newcomer", "failed"), burst("sloppy", "failed"), burst("careful", "cancelled")]) {
      expect(flagged([...week(1), ...jobs])).toEqual([]);
    }
    expect(flagged(week(1, (node, index) => (node === "n7" && index < 500 ? 1 : 0)))).toEqual([]);
  });
});
