// Whether it helps a tightly coupled job that agents wake together: measured on this machine, then modelled for many.

import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { Random } from "../src/base/random.ts";
import { needs } from "../test/support/peers.ts";
import { buildLoop, type Loop } from "./noise/allreduce.ts";
import { modelLosses } from "./noise/model.ts";
import { AGENTS, type Site, startSite } from "./noise/site.ts";
import { traceAgents } from "./noise/trace.ts";
import { FAST_INTERVAL_MS, takeTurns } from "./noise/turns.ts";
import { NEAR_MS, type Round, roundAt, type WakeUp, wakeUpsOf } from "./noise/wake-ups.ts";
import { type Benchmark, type Figure, mean, median, type Run, sum } from "./support/benchmark.ts";

const INTERVAL_MS = 10_000;
// V8 compacts its heap once, up to a minute or so after the start. Fast rounds would put that off, so they come last.
const WARM_UP_ROUNDS = 8;
// For perf and MPI to start.
const LEAD_MS = 3000;

const MODEL_NODES = [100, 1000, 10_000];
const MODEL_STEPS_MS = [0.1, 1, 10, 100];
const MODEL_CLOCK_ERRORS_MS = [0.1, 1, 10];
/** Assumed, not measured: the bus stores and acknowledges 20,000 reports a second. */
const MODEL_ANSWER_MS = 0.05;
const MODEL_NODE_ROUNDS = 50_000;

export const noise: Benchmark = {
  name: "noise",
  // Each condition goes first equally often.
  rounds: 9,
  describe: (rounds) =>
    `${AGENTS} agents beside ${rankCpus().length} MPI ranks: ${rounds} traced rounds of ${INTERVAL_MS / 1000} s, ` +
    `then ${rounds} turns of each condition with rounds of ${FAST_INTERVAL_MS / 1000} s`,
  needs: () => [
    needs.root(),
    ...["nats-server", "mpicc", "mpirun", "perf", "python3", "taskset", "pgrep"].map(needs.program),
    rankCpus().length < 2 ? "there is only one CPU" : undefined,
  ],
  async measure(run) {
    const cpus = rankCpus();
    const loop = buildLoop(run.dir, cpus);
    const site = await startSite(run, cpus, INTERVAL_MS);
    await site.untilHealthy();
    const byAgent = await traceRounds(run, site, loop);
    await site.untilHealthy();
    const turns = await takeTurns(run, site, loop);
    await site.untilHealthy();

    const plain = byAgent.slice(0, -1).flat();
    return [
      ...turns,
      ...skewFigures(byAgent),
      ...costFigures("agent", plain),
      ...costFigures("with a Python plugin", byAgent.slice(-1).flat()),
      ...modelFigures(plain),
    ];
  },
};

/** The first CPUs that this process may use, at most one for each agent. */
function rankCpus(): number[] {
  const list = /^Cpus_allowed_list:\s*(\S+)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
  const cpus = list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
  return cpus.slice(0, AGENTS);
}

/** Each agent's rounds at the usual interval, while the loop keeps their CPUs busy. */
async function traceRounds({ dir, rounds }: Run, site: Site, loop: Loop): Promise<Round[][]> {
  const warmUpMs = Math.min(rounds, WARM_UP_ROUNDS) * INTERVAL_MS;
  const first = Math.ceil((Date.now() + warmUpMs) / INTERVAL_MS) * INTERVAL_MS;
  await pause(first - LEAD_MS - Date.now());
  const forMs = LEAD_MS + rounds * INTERVAL_MS;
  const [trace] = await Promise.all([traceAgents(dir, site.agents, forMs), loop(0, forMs)]);
  if (trace.from > first - NEAR_MS) throw new Error(`perf took more than ${LEAD_MS} ms to start`);
  const boundaries = Array.from({ length: rounds }, (_, round) => first + round * INTERVAL_MS);
  return trace.wakeUps.map((wakeUps) => boundaries.map((boundary) => roundAt(wakeUps, boundary, INTERVAL_MS)));
}

function medianAndLargest(label: string, values: readonly number[], atMost?: number): Figure[] {
  return [
    { label: `${label}, median`, value: median(values), unit: "ms" },
    { label: `${label}, largest`, value: Math.max(...values), unit: "ms", atMost },
  ];
}

function skewFigures(byAgent: readonly (readonly Round[])[]): Figure[] {
  const skewsOf = (timeOf: (main: WakeUp) => number): number[] =>
    (byAgent[0] ?? []).map((_, round) => {
      const times = byAgent.flatMap((rounds) => rounds[round]?.main ?? []).map(timeOf);
      return Math.max(...times) - Math.min(...times);
    });
  const woken = ({ at }: WakeUp): number => at;
  const running = ({ at, queuedMs }: WakeUp): number => at + queuedMs;
  const mains = byAgent.flat().map(({ main }) => main);
  return [
    ...medianAndLargest("woken after the boundary", mains.map(woken)),
    ...medianAndLargest("skew of timers", skewsOf(woken), 5),
    ...medianAndLargest("skew with queueing for a CPU", skewsOf(running)),
  ];
}

function costFigures(who: string, rounds: readonly Round[]): Figure[] {
  const lengthsOf = (wakeUps: readonly WakeUp[]): number[] => wakeUps.map(({ cpuMs }) => cpuMs);
  const all = rounds.flatMap(wakeUpsOf);
  const strays = rounds.flatMap((round) => round.strays);
  const cpuMs = mean(rounds.map((round) => sum(lengthsOf(wakeUpsOf(round)))));
  return [
    ...medianAndLargest(`${who}: a round's longest wake-up`, lengthsOf(rounds.map(({ main }) => main))),
    { label: `${who}: wake-ups a round`, value: all.length / rounds.length, unit: "" },
    { label: `${who}: wake-ups a round off the boundary`, value: strays.length / rounds.length, unit: "" },
    { label: `${who}: CPU a round off the boundary`, value: sum(lengthsOf(strays)) / rounds.length, unit: "ms" },
    { label: `${who}: longest wake-up off the boundary`, value: Math.max(0, ...lengthsOf(strays)), unit: "ms" },
    { label: `${who}: share of a core`, value: (100 * cpuMs) / INTERVAL_MS, unit: "%", atMost: 0.1 },
  ];
}

function modelFigures(measured: readonly Round[]): Figure[] {
  const phasings = [
    ...MODEL_CLOCK_ERRORS_MS.map((ms) => ({ name: `aligned, clocks within ${ms} ms`, clockErrorMs: ms })),
    { name: "random phases", clockErrorMs: INTERVAL_MS / 2 },
  ];
  return MODEL_NODES.flatMap((nodes) =>
    phasings.flatMap(({ name, clockErrorMs }) => {
      const cluster = { nodes, intervalMs: INTERVAL_MS, clockErrorMs, answerMs: MODEL_ANSWER_MS, measured };
      const losses = modelLosses(cluster, MODEL_STEPS_MS, MODEL_NODE_ROUNDS / nodes, new Random(1));
      return losses.map((loss, index) => ({
        label: `MODEL, time lost: ${nodes} nodes, ${name}, steps of ${MODEL_STEPS_MS[index]} ms`,
        value: 100 * loss,
        unit: "%",
      }));
    }),
  );
}
