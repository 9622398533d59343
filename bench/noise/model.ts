// A MODEL, not a measurement: the time that a bulk-synchronous job loses to the agents of many nodes.
// In each step every node computes, then all wait for the slowest. A wake-up stops its node for its CPU time.

import type { Random } from "../../src/base/random.ts";
import type { Round, WakeUp } from "./wake-ups.ts";

export interface Cluster {
  readonly nodes: number;
  readonly intervalMs: number;
  /** Each node's clock is off by up to this much either way, uniformly. Half the interval makes the phases random. */
  readonly clockErrorMs: number;
  /** What the bus takes for one report. Reports that come together are answered in turn. */
  readonly answerMs: number;
  /** Each round of each node is drawn from these. */
  readonly measured: readonly Round[];
}

interface Stop {
  readonly node: number;
  readonly start: number;
  readonly end: number;
}

/** For each length of step, the share of the job's time, from 0 to 1, that is not computing. */
export function modelLosses(cluster: Cluster, stepsMs: readonly number[], rounds: number, random: Random): number[] {
  const stops = Array.from({ length: cluster.nodes }, (_, node) => stopsOf(node, cluster, rounds, random))
    .flat()
    .sort((a, b) => a.start - b.start);
  return stepsMs.map((stepMs) => lossTo(stops, stepMs, rounds * cluster.intervalMs));
}

function stopsOf(node: number, cluster: Cluster, rounds: number, random: Random): Stop[] {
  const { intervalMs } = cluster;
  const stops: Stop[] = [];
  for (let round = 0; round < rounds; round++) {
    // The boundary is put in the middle, and what falls off one end of the round comes in at the other.
    const inRound = ({ at, cpuMs }: WakeUp) => ({ at: (at + 1.5 * intervalMs) % intervalMs, cpuMs });
    const wakeUps = drawRound(cluster, random).map(inRound);
    for (const { at, cpuMs } of wakeUps.sort((a, b) => a.at - b.at)) {
      const start = Math.max(round * intervalMs + at, stops.at(-1)?.end ?? 0);
      stops.push({ node, start, end: start + cpuMs });
    }
  }
  return stops;
}

function drawRound({ nodes, intervalMs, clockErrorMs, answerMs, measured }: Cluster, random: Random): WakeUp[] {
  const round = random.pick(measured);
  if (!round) throw new Error("the model needs at least one measured round");
  const error = (2 * random.next() - 1) * clockErrorMs;
  const turnAtBus = random.next() * nodes * answerMs;
  return [
    ...[...round.early, round.main].map((wakeUp) => ({ ...wakeUp, at: wakeUp.at + error })),
    ...round.late.map((wakeUp) => ({ ...wakeUp, at: wakeUp.at + error + turnAtBus })),
    ...round.strays.map((wakeUp) => ({ ...wakeUp, at: random.next() * intervalMs })),
  ];
}

/** `stops` are in order of their start. */
function lossTo(stops: readonly Stop[], stepMs: number, forMs: number): number {
  let now = 0;
  let steps = 0;
  let next = 0;
  let underWay: Stop[] = [];
  while (now < forMs) {
    if (underWay.length === 0) {
      const undisturbed = Math.floor(((stops[next]?.start ?? forMs) - now) / stepMs);
      steps += undisturbed;
      now += undisturbed * stepMs;
    }
    const doneAt = new Map(underWay.map(({ node, end }) => [node, end + stepMs]));
    let allDoneAt = underWay.reduce((latest, { end }) => Math.max(latest, end), now) + stepMs;
    for (let stop = stops[next]; stop && stop.start < allDoneAt; stop = stops[++next]) {
      underWay.push(stop);
      const done = doneAt.get(stop.node) ?? now + stepMs;
      // A node that is only waiting for the others loses nothing in this step.
      if (stop.start >= done) continue;
      const delayed = done + stop.end - stop.start;
      doneAt.set(stop.node, delayed);
      allDoneAt = Math.max(allDoneAt, delayed);
    }
    steps += 1;
    now = allDoneAt;
    underWay = underWay.filter(({ end }) => end > allDoneAt);
  }
  return 1 - (steps * stepMs) / now;
}
