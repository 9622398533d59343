// What the head knows of one plugin, and what follows from it. Pure.

import type { PluginDescription } from "../../contracts/plugin-protocol.ts";
import type { Launch } from "../../contracts/plugins.ts";
import { type Groups, move, type Placement, place, placedVersions, versionOn } from "./placements.ts";
import { isOpen, type Rollout } from "./rollout.ts";

export interface Version {
  readonly version: number;
  readonly hash: string;
  readonly bytes: number;
  readonly files: number;
  readonly launch: Launch;
  readonly description: PluginDescription;
  readonly actor: string;
  readonly addedAt: number;
}

export interface PluginState {
  readonly placements: readonly Placement[];
  /** The versions that have been assigned, in that order. A rollback takes the last off. */
  readonly released: readonly number[];
  readonly generation: number;
  /** Everywhere, and not added since: its parameters and the names of its checks bind nobody. */
  readonly removed: boolean;
  /** The latest. */
  readonly rollout?: Rollout;
}

export interface PluginRecord {
  readonly name: string;
  /** The oldest first; they are numbered from 1. */
  readonly versions: readonly Version[];
  readonly state: PluginState;
}

export const UNRELEASED: PluginState = { placements: [], released: [], generation: 0, removed: false };

export function versionOf({ versions }: PluginRecord, version: number | undefined): Version | undefined {
  return version === undefined ? undefined : versions[version - 1];
}

/** A canary's version lies over its placement, so ending a roll-out is all that it takes to go back. */
export function versionFor({ placements, rollout }: PluginState, node: string, groups: Groups): number | undefined {
  const onTrial = isOpen(rollout) && rollout?.canaries.some((canary) => canary.node === node);
  return onTrial ? rollout?.version : versionOn(placements, node, groups);
}

export function assignedVersions(record: PluginRecord): Version[] {
  const { placements, rollout } = record.state;
  const numbers = new Set([...placedVersions(placements), isOpen(rollout) ? rollout?.version : undefined]);
  return [...numbers].flatMap((version) => versionOf(record, version) ?? []);
}

export function withAssigned(
  state: PluginState,
  { target, version }: Pick<Rollout, "target" | "version">,
): PluginState {
  return {
    ...state,
    placements: target ? place(state.placements, { target, version }) : move(state.placements, version),
    released: [...state.released.filter((earlier) => earlier !== version), version],
  };
}

/** The version that was assigned last and still is, and the one that was assigned before it. */
export function stepBack({ placements, released }: PluginState): { from?: number; to?: number } {
  const placed = placedVersions(placements);
  const index = released.findLastIndex((version) => placed.includes(version));
  return { from: released[index], to: released[index - 1] };
}
