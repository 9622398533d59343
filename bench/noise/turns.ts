// The MPI loop with no agent running, with aligned agents and with randomly phased ones, taking turns.

import { randomInt } from "node:crypto";
import type { Figure, Run } from "../support/benchmark.ts";
import type { Loop, LoopResult } from "./allreduce.ts";
import type { Site } from "./site.ts";
import { meanWithSpread } from "./spread.ts";
import { traceAgents } from "./trace.ts";
import { NEAR_MS } from "./wake-ups.ts";

/** Twenty times the usual rate, so that a short turn holds several rounds. */
export const FAST_INTERVAL_MS = 500;
// A whole number of rounds, so that every phase gives a turn as many wake-ups.
const TURN_MS = 3 * FAST_INTERVAL_MS;
// An agent that is thawed runs its overdue round at once, and takes up a new phase within one more.
const SETTLE_MS = 1.2 * FAST_INTERVAL_MS;
const PHASE_CHECK_MS = 10 * FAST_INTERVAL_MS;

const CONDITIONS = ["no agent", "aligned", "random phases"] as const;
type Condition = (typeof CONDITIONS)[number];
type Results = Record<Condition, LoopResult[]>;

const COMPARED = [
  ["aligned", "no agent"],
  ["random phases", "no agent"],
  ["random phases", "aligned"],
] as const;

export async function takeTurns({ dir, rounds }: Run, site: Site, loop: Loop): Promise<Figure[]> {
  site.setInterval(FAST_INTERVAL_MS);
  await assertPhasesShift(dir, site);
  const results: Results = { "no agent": [], aligned: [], "random phases": [] };
  // A compute node has no head. The bus goes on, and keeps the reports.
  site.head.signal("SIGSTOP");
  for (let turn = 0; turn < rounds; turn++) {
    const first = turn % CONDITIONS.length;
    for (const condition of [...CONDITIONS.slice(first), ...CONDITIONS.slice(0, first)]) {
      arrange(site, condition);
      results[condition].push(await loop(SETTLE_MS, TURN_MS));
    }
  }
  arrange(site, "aligned");
  site.head.signal("SIGCONT");
  return [
    ...compare(results, "stalledPercent", "loop's time stalled", "%"),
    ...compare(results, "callUs", "mean MPI_Allreduce", "µs"),
  ];
}

function arrange({ agents }: Site, condition: Condition): void {
  for (const agent of agents) {
    agent.setPhase(condition === "random phases" ? randomInt(FAST_INTERVAL_MS) : 0);
    agent.process.signal(condition === "no agent" ? "SIGSTOP" : "SIGCONT");
  }
}

/** If agents ignored the shifted clock, two conditions would be one. */
async function assertPhasesShift(dir: string, { agents }: Site): Promise<void> {
  const phaseMs = FAST_INTERVAL_MS / 2;
  for (const agent of agents) agent.setPhase(phaseMs);
  const trace = await traceAgents(dir, agents, PHASE_CHECK_MS);
  for (const wakeUps of trace.wakeUps) {
    const countNear = (ms: number): number =>
      wakeUps.filter(({ at }) => (at - ms + NEAR_MS) % FAST_INTERVAL_MS < 2 * NEAR_MS).length;
    if (countNear(phaseMs) <= countNear(0)) throw new Error("the trace does not show an agent at its shifted phase");
  }
}

function compare(results: Results, measure: keyof LoopResult, label: string, unit: string): Figure[] {
  const valuesOf = (condition: Condition): number[] => results[condition].map((result) => result[measure]);
  const levels = CONDITIONS.map((condition) => ({
    label: `${label}: ${condition}`,
    unit,
    ...meanWithSpread(valuesOf(condition)),
  }));
  const differences = COMPARED.map(([one, other]) => {
    const subtracted = valuesOf(other);
    const { value, spread } = meanWithSpread(valuesOf(one).map((each, turn) => each - (subtracted[turn] ?? each)));
    const remark = Math.abs(value) > spread ? undefined : "no measurable difference";
    return { label: `${label}: ${one} minus ${other}`, unit, value, spread, remark };
  });
  return [...levels, ...differences];
}
