// The kinds of window in which samples are stored. As they age, short windows are merged into longer ones.

import type { Resolution } from "../../contracts/metrics.ts";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
/** Nodes are stored in blocks of this many, in the order in which they were first heard. */
export const BLOCK_NODES = 128;

export const floorTo = (time: number, stepMs: number): number => Math.floor(time / stepMs) * stepMs;
export const ceilTo = (time: number, stepMs: number): number => Math.ceil(time / stepMs) * stepMs;

export interface Tier {
  /** As stored. */
  readonly id: number;
  readonly spanMs: number;
}

export interface Level {
  readonly resolution: Resolution;
  /** 0 for samples as they came. */
  readonly stepMs: number;
  readonly young: Tier;
  readonly old: Tier;
}

/** A young raw window is a part of an hour that has not been rolled up yet. */
export const RAW: Level = {
  resolution: "raw",
  stepMs: 0,
  young: { id: 0, spanMs: HOUR_MS },
  old: { id: 1, spanMs: HOUR_MS },
};
export const FIVE_MINUTES: Level = {
  resolution: "5m",
  stepMs: 300_000,
  young: { id: 2, spanMs: HOUR_MS },
  old: { id: 3, spanMs: DAY_MS },
};
export const HOURLY: Level = {
  resolution: "1h",
  stepMs: HOUR_MS,
  young: { id: 4, spanMs: DAY_MS },
  old: { id: 5, spanMs: 8 * DAY_MS },
};
export const LEVELS = [RAW, FIVE_MINUTES, HOURLY] as const;

export function levelOf(tier: number): Level {
  return LEVELS.find(({ young, old }) => young.id === tier || old.id === tier) ?? RAW;
}

export function spanOf(tier: number): number {
  const { young, old } = levelOf(tier);
  return (young.id === tier ? young : old).spanMs;
}

/** One sensor on one block of nodes, from some time on. */
export interface Place {
  readonly sensor: string;
  readonly block: number;
  readonly start: number;
}

export const keyOf = ({ sensor, block, start }: Place): string => `${start} ${block} ${sensor}`;
