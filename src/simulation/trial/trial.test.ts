// The seeded simulations. docs/demo.md says how to run more seeds, and the trace at its full size.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { movesOfTrace } from "./fault-trace.ts";
import { randomScenario, type Scenario, shrink } from "./scenario.ts";
import { runTrial } from "./trial.ts";

const NO_HURRY = { timeout: 3_600_000 };

function seedsOf(typed: string): number[] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(typed) ?? [];
  if (first === undefined || Number(last) < Number(first)) {
    throw new Error(`SIMULATION_SEEDS: expected a seed or a range such as 1-500, not "${typed}"`);
  }
  return Array.from({ length: Number(last) - Number(first) + 1 }, (_, index) => Number(first) + index);
}

/** The fewest moves that break the same rule, and what happens under them. */
async function explain(scenario: Scenario, rule: string): Promise<string> {
  const breaks = async (smaller: Scenario) => (await runTrial(smaller)).violations.some((found) => found.rule === rule);
  const smallest = await shrink(scenario, breaks);
  return [JSON.stringify(smallest), ...(await runTrial(smallest)).chronicle].join("\n");
}

describe("random faults, crashes and operators' commands", () => {
  const seeds = seedsOf(process.env.SIMULATION_SEEDS ?? "1-20");
  const seen: Record<string, number> = {};

  test.each(seeds)("seed %i breaks no promise", NO_HURRY, async (seed) => {
    const scenario = randomScenario(seed);
    const { violations, counts } = await runTrial(scenario);
    for (const [what, count] of Object.entries(counts)) seen[what] = (seen[what] ?? 0) + count;
    const [first] = violations;
    expect(violations, first && (await explain(scenario, first.rule))).toEqual([]);
  });

  test("between them, the seeds make the head do all that is judged", () => {
    if (process.env.SIMULATION_SEEDS) console.log(seen);
    const commands = ["drain", "resume", "step", "reboot", "power-cycle", "reserve", "run-job", "unreserve"];
    expect(Object.keys(seen)).toEqual(expect.arrayContaining(seeds.length < 20 ? ["faults"] : [...commands, "held"]));
  });

  test("a seed gives the same history every time", NO_HURRY, async () => {
    const { chronicle } = await runTrial(randomScenario(1));
    expect(chronicle.length).toBeGreaterThan(50);
    expect((await runTrial(randomScenario(1))).chronicle).toEqual(chronicle);
  });
});

describeWith([needs.samples()], "232 days of a real cluster's faults", () => {
  test("break no promise", NO_HURRY, async () => {
    const full = process.env.SIMULATION_TRACE === "full";
    const trace = JSON.parse(readFileSync(join(SAMPLES, "faults/infinitehbd-days-0-232.json"), "utf8"));
    const site = {
      ...randomScenario(1).site,
      ...(full ? { nodes: 400, rackSize: 16, maxDrained: 10 } : { nodes: 48, rackSize: 8, maxDrained: 25 }),
      ...{ gpuShare: 1, load: 1, latencyMs: 0, maxReboots: 10, maxPowerCycles: 3 },
    };
    const moves = movesOfTrace(trace, full ? 120_000 : 30_000);
    const { violations, counts, simulatedMs } = await runTrial({ site, moves });
    if (full) console.log({ hours: simulatedMs / 3_600_000, ...counts });
    expect(violations).toEqual([]);
    expect(counts.faults).toBe(trace.filter(({ event_type }) => event_type === "fault_start").length);
    for (const command of ["step", "reboot", "power-cycle", "run-job"]) expect(counts[command]).toBeGreaterThan(0);
  });
});
