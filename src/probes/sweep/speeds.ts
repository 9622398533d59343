// What speed is usual among like nodes, and whether a pair falls short of it. Pure.

import { formatMicroseconds, formatRate } from "../../base/units.ts";
import type { Speed } from "../../contracts/probe-sweep.ts";
import { type PairTest, ROLES } from "./pair-test.ts";

export interface SpeedLimits {
  /** How many percent below the usual bandwidth pass. */
  readonly tolerance: number;
  /** How many times the usual latency pass. */
  readonly latency_factor: number;
  readonly min_bandwidth?: number;
  readonly max_latency_us?: number;
}

/** A pair is as slow as its slower node, so a node is known by its best figures. */
export function bestSpeeds(tests: readonly PairTest[]): Map<string, Speed> {
  const best = new Map<string, Speed>();
  for (const test of tests) {
    if (test.outcome.kind !== "ran") continue;
    const { speed } = test.outcome;
    for (const node of ROLES.map((role) => test[role])) {
      const before = best.get(node) ?? speed;
      best.set(node, {
        latencyUs: Math.min(before.latencyUs, speed.latencyUs),
        bandwidthBytesPerSecond: Math.max(before.bandwidthBytesPerSecond, speed.bandwidthBytesPerSecond),
      });
    }
  }
  return best;
}

/** A fast node comes near the better quarter. Until the suspects are cleared, the median may be a slow pair's. */
const FAST_RANK = 1 / 4;
/** Of the tests between fast nodes. A few at the very end may be bad links. */
const USUAL_RANK = 9 / 10;

export interface Norm {
  readonly usual: Speed;
  /** How many tests it rests on. */
  readonly tests: number;
}

/**
 * The slow end of what is measured between nodes that have shown that they are fast. Whatever those tests differ by is
 * noise, so a noisy network widens the limits by itself.
 */
export function normOf(tests: readonly PairTest[], limits: SpeedLimits): Norm | undefined {
  const best = bestSpeeds(tests);
  const fast = speedAt(FAST_RANK, [...best.values()]);
  const isFast = (node: string): boolean => {
    const own = best.get(node);
    return fast !== undefined && own !== undefined && whySlowerThan(fast, own, limits) === undefined;
  };
  const fastNodes = new Set([...best.keys()].filter(isFast));
  const among = tests.flatMap(({ first, second, outcome }) =>
    outcome.kind === "ran" && fastNodes.has(first) && fastNodes.has(second) ? [outcome.speed] : [],
  );
  const usual = speedAt(USUAL_RANK, among);
  return usual && { usual, tests: among.length };
}

/** `rank` runs from 0, the best of each figure, towards 1. */
function speedAt(rank: number, speeds: readonly Speed[]): Speed | undefined {
  const index = Math.floor(speeds.length * rank);
  const latencyUs = speeds.map((speed) => speed.latencyUs).sort((a, b) => a - b)[index];
  const bandwidthBytesPerSecond = speeds.map((speed) => speed.bandwidthBytesPerSecond).sort((a, b) => b - a)[index];
  if (latencyUs === undefined || bandwidthBytesPerSecond === undefined) return undefined;
  return { latencyUs, bandwidthBytesPerSecond };
}

export function whyBeyondLimits(speed: Speed, limits: SpeedLimits): string | undefined {
  const { min_bandwidth = 0, max_latency_us = Infinity } = limits;
  if (speed.bandwidthBytesPerSecond < min_bandwidth) {
    return `bandwidth is ${formatRate(speed.bandwidthBytesPerSecond)} (limit ${formatRate(min_bandwidth)})`;
  }
  if (speed.latencyUs <= max_latency_us) return undefined;
  return `latency is ${formatMicroseconds(speed.latencyUs)} (limit ${formatMicroseconds(max_latency_us)})`;
}

export function whySlowerThan(usual: Speed, speed: Speed, limits: SpeedLimits): string | undefined {
  if (speed.bandwidthBytesPerSecond < usual.bandwidthBytesPerSecond * (1 - limits.tolerance / 100)) {
    const [own, others] = [speed, usual].map((each) => formatRate(each.bandwidthBytesPerSecond));
    return `bandwidth is ${own} (usual ${others})`;
  }
  if (speed.latencyUs <= usual.latencyUs * limits.latency_factor) return undefined;
  return `latency is ${formatMicroseconds(speed.latencyUs)} (usual ${formatMicroseconds(usual.latencyUs)})`;
}
