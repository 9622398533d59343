// Judges figures against fixed limits and against what is usual, and learns what is usual. Pure.

import { median } from "../../base/statistics.ts";
import type { Figure, TestResult } from "../../contracts/verification.ts";

export interface Reading {
  readonly name: string;
  readonly value: number;
  readonly unit: string;
  readonly better: "higher" | "lower";
  readonly min?: number;
  readonly max?: number;
  /** How many percent worse than usual it may be. Without it, the past is not asked. */
  readonly tolerance?: number;
}

/** What one test gave, before it is judged. */
export interface Observation {
  readonly test: string;
  /** Only figures of equal setups are compared. */
  readonly setup: string;
  /** Equal for nodes that are built alike. */
  readonly machine: string;
  readonly readings: readonly Reading[];
  readonly problem?: string;
  readonly skipped?: string;
  /** The percentage of a CPU that other work took. */
  readonly disturbed?: number;
  /** The job never began, which says nothing about the node. `problem` has the cause. */
  readonly notStarted?: boolean;
}

/** For each figure: what is usual, and its values in the latest runs that were learnt from. */
export type Past = readonly { readonly name: string; readonly usual: number; readonly latest: readonly number[] }[];

const RUNS_KEPT = 5;
const LEAST_PEERS = 3;

export function judge(observation: Observation, own: Past, peers: readonly Past[]): TestResult {
  const { test: name, problem, skipped, disturbed } = observation;
  if (skipped !== undefined) return { name, status: "skipped", message: skipped, figures: [] };
  const judged = observation.readings.map((reading) => judgeReading(reading, comparison(reading, own, peers)));
  const faults = [problem, ...judged.map(({ fault }) => fault)].filter((fault) => fault !== undefined);
  const figures = judged.map(({ figure }) => figure);
  if (faults.length === 0) return { name, status: "passed", message: null, figures };
  const excuse = problem === undefined && disturbed !== undefined ? `${formatDisturbance(disturbed)}, and ` : "";
  return { name, status: "failed", message: excuse + faults.join("; "), figures };
}

/**
 * What is usual only ever improves, and only to what most of the latest runs reached. So neither a slow slide nor one
 * lucky run moves it. A first run that is well behind the peers is not learnt at all.
 */
export function learn(own: Past, peers: readonly Past[], readings: readonly Reading[]): Past {
  return readings.flatMap((reading) => {
    const { name, value, better, tolerance = 0 } = reading;
    const known = own.find((figure) => figure.name === name);
    if (!known) {
      const strictly = judgeReading({ ...reading, tolerance: tolerance / 2 }, comparison(reading, own, peers));
      return strictly.figure.ok ? [{ name, usual: value, latest: [value] }] : [];
    }
    const latest = [...known.latest, value].slice(-RUNS_KEPT);
    const bestFirst = latest.toSorted((a, b) => (better === "higher" ? b - a : a - b));
    const reachedByMost = bestFirst[Math.floor(latest.length / 2)] ?? value;
    return [{ name, usual: (better === "higher" ? Math.max : Math.min)(known.usual, reachedByMost), latest }];
  });
}

/** Four digits, which is more than any figure here is worth. */
export function formatFigure(value: number, unit: string): string {
  return `${Number(value.toPrecision(4))} ${unit}`.trim();
}

export function formatDisturbance(percent: number): string {
  return `other work took ${percent}% of a CPU`;
}

interface Comparison {
  readonly usual: number;
  readonly basis: "past" | "peers";
}

function comparison(reading: Reading, own: Past, peers: readonly Past[]): Comparison | undefined {
  if (reading.tolerance === undefined) return undefined;
  const usual = usualIn(own, reading);
  if (usual !== undefined) return { usual, basis: "past" };
  const ofPeers = peers.map((past) => usualIn(past, reading)).filter((value) => value !== undefined);
  return ofPeers.length >= LEAST_PEERS ? { usual: median(ofPeers), basis: "peers" } : undefined;
}

function usualIn(past: Past, { name }: Reading): number | undefined {
  return past.find((figure) => figure.name === name)?.usual;
}

function judgeReading(reading: Reading, compared: Comparison | undefined): { figure: Figure; fault?: string } {
  const { name, value, unit, better, tolerance = 0 } = reading;
  let { min = -Infinity, max = Infinity } = reading;
  if (compared) {
    const leeway = (Math.abs(compared.usual) * tolerance) / 100;
    if (better === "higher") min = Math.max(min, compared.usual - leeway);
    else max = Math.min(max, compared.usual + leeway);
  }
  const figure: Figure = {
    name,
    value,
    unit,
    ok: value >= min && value <= max,
    min: Number.isFinite(min) ? min : null,
    max: Number.isFinite(max) ? max : null,
    usual: compared?.usual ?? null,
    basis: compared?.basis ?? null,
  };
  if (figure.ok) return { figure };

  const [side, limit, fixed] =
    value < min ? (["below", min, reading.min] as const) : (["above", max, reading.max] as const);
  let origin = "";
  if (compared && limit !== fixed) {
    const whose = compared.basis === "past" ? "its usual" : "its peers at";
    origin = `, ${tolerance}% ${side} ${whose} ${formatFigure(compared.usual, "")}`;
  }
  return { figure, fault: `${name} is ${formatFigure(value, unit)} (limit ${formatFigure(limit, "")}${origin})` };
}
