import { expect, test } from "vitest";
import { Random } from "../../src/base/random.ts";
import { type Cluster, modelLosses } from "./model.ts";
import type { Round, WakeUp } from "./wake-ups.ts";

const INTERVAL = 1000;
const LENGTH = 2;
const FINE = 0.001;
const RANDOM_PHASES = INTERVAL / 2;

const wakeUp = (at: number, cpuMs: number): WakeUp => ({ at, queuedMs: 0, cpuMs });
const round = (parts: Partial<Round> = {}): Round => ({
  main: wakeUp(0, LENGTH),
  early: [],
  late: [],
  strays: [],
  ...parts,
});

function loss(nodes: number, stepMs: number, differences: Partial<Cluster> = {}): number {
  const cluster = { nodes, intervalMs: INTERVAL, clockErrorMs: 0, answerMs: 0, measured: [round()], ...differences };
  const [share = Number.NaN] = modelLosses(cluster, [stepMs], 40_000 / Math.max(nodes, 10), new Random(7));
  return share;
}

function expectNear(actual: number, expected: number): void {
  expect(actual / expected).toBeGreaterThan(0.98);
  expect(actual / expected).toBeLessThan(1.02);
}

test.each([FINE, 1, 70])("with steps of %d ms, one node loses its agent's share of a core", (stepMs) => {
  expectNear(loss(1, stepMs, { clockErrorMs: RANDOM_PHASES }), LENGTH / INTERVAL);
});

test.each([FINE, 1, 70])("with steps of %d ms, perfectly aligned nodes lose no more than one does", (stepMs) => {
  expectNear(loss(200, stepMs), LENGTH / INTERVAL);
});

test.each([10, 100, 1000])("%d nodes at random phases make fine steps only while no agent is awake", (nodes) => {
  expectNear(loss(nodes, FINE, { clockErrorMs: RANDOM_PHASES }), 1 - (1 - LENGTH / INTERVAL) ** nodes);
});

test.each([10, 100, 1000])("among %d nodes, a coarse step is one wake-up longer if any node wakes in it", (nodes) => {
  const [stepMs, cpuMs] = [10, 0.02];
  const delay = cpuMs * (1 - (1 - stepMs / INTERVAL) ** nodes);
  const cluster = { clockErrorMs: RANDOM_PHASES, measured: [round({ main: wakeUp(0, cpuMs) })] };
  expectNear(loss(nodes, stepMs, cluster), delay / (stepMs + delay));
});

test.each([0.1, 1, 10])("clock errors of %d ms widen the stop by the expected range of the errors", (clockErrorMs) => {
  const nodes = 200;
  const range = (2 * clockErrorMs * (nodes - 1)) / (nodes + 1);
  expectNear(loss(nodes, FINE, { clockErrorMs }), (LENGTH + range) / INTERVAL);
});

test("aligned nodes wait for the longest of their wake-ups", () => {
  const measured = [round({ main: wakeUp(0, 1) }), round({ main: wakeUp(0, 5) })];
  const allShort = 0.5 ** 3;
  expectNear(loss(3, FINE, { measured }), (allShort * 1 + (1 - allShort) * 5) / INTERVAL);
});

test("a wake-up off the boundary comes at a random time, however well the rounds are aligned", () => {
  const measured = [round({ strays: [wakeUp(500, 1)] })];
  expectNear(loss(100, FINE, { measured }), 1 - (1 - LENGTH / INTERVAL) * (1 - 1 / INTERVAL) ** 100);
});

test("acknowledgements are spread over the time that the bus takes to answer all", () => {
  const [nodes, answerMs, cpuMs] = [1000, 0.2, 0.1];
  const window = nodes * answerMs;
  const covered = window * (1 - (1 - cpuMs / window) ** nodes);
  const measured = [round({ late: [wakeUp(LENGTH, cpuMs)] })];
  expectNear(loss(nodes, FINE, { answerMs, measured }), (LENGTH + covered) / INTERVAL);
});
