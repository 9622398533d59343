// Which version of a plugin belongs where: a list of targets, of which the last that covers a node counts. Pure.

import { compressHostlist, expandHostlist } from "../../base/hostlist.ts";
import { HEAD } from "../../contracts/envelope.ts";
import type { PluginTarget } from "../../contracts/plugin-api.ts";

export interface Placement {
  readonly target: PluginTarget;
  /** Null where it has been removed. */
  readonly version: number | null;
}

export type Groups = Readonly<Record<string, ReadonlySet<string>>>;

// Each node's settings ask, so a hostlist is expanded only once.
const expanded = new WeakMap<PluginTarget, ReadonlySet<string>>();

function nodesNamed(target: Extract<PluginTarget, { kind: "nodes" }>): ReadonlySet<string> {
  const nodes = expanded.get(target) ?? new Set(expandHostlist(target.nodes));
  expanded.set(target, nodes);
  return nodes;
}

export function covers(target: PluginTarget, node: string, groups: Groups): boolean {
  switch (target.kind) {
    case "all":
      return node !== HEAD;
    case "head":
      return node === HEAD;
    case "group":
      return Object.hasOwn(groups, target.group) && groups[target.group]?.has(node) === true;
    case "nodes":
      return nodesNamed(target).has(node);
  }
}

export function versionOn(placements: readonly Placement[], node: string, groups: Groups): number | undefined {
  return placements.findLast(({ target }) => covers(target, node, groups))?.version ?? undefined;
}

export function placedVersions(placements: readonly Placement[]): number[] {
  return [...new Set(placements.flatMap(({ version }) => version ?? []))];
}

/** What the new placement hides for good is dropped, so that the list stays short and names only versions in use. */
export function place(placements: readonly Placement[], added: Placement): Placement[] {
  const kept = placements.flatMap(({ target, version }) => {
    const rest = remainderOf(target, added.target);
    return rest ? [{ target: rest, version }] : [];
  });
  const all = [...kept, added];
  const first = all.findIndex(({ version }) => version !== null);
  return first < 0 ? [] : all.slice(first);
}

/** Moves the places of `from`, or without it all places, to another version. */
export function move(placements: readonly Placement[], to: number, from?: number): Placement[] {
  const moves = (version: number | null): boolean => version !== null && (from === undefined || version === from);
  return placements.map((placement) => (moves(placement.version) ? { ...placement, version: to } : placement));
}

export function describeTarget(target: PluginTarget | undefined): string {
  if (!target) return "wherever it runs";
  if (target.kind === "group") return `group ${target.group}`;
  if (target.kind === "nodes") return target.nodes;
  return target.kind === "all" ? "all nodes" : "the head";
}

/** A hostlist in which the head may stand too. */
export function listNodes(nodes: readonly string[]): string {
  const lists = [nodes.includes(HEAD) ? HEAD : "", compressHostlist(nodes.filter((node) => node !== HEAD))];
  return lists.filter(Boolean).join(",");
}

function remainderOf(earlier: PluginTarget, later: PluginTarget): PluginTarget | undefined {
  if (later.kind === "all") return earlier.kind === "head" ? earlier : undefined;
  if (later.kind === "nodes" && earlier.kind === "nodes") {
    const left = [...nodesNamed(earlier)].filter((node) => !nodesNamed(later).has(node));
    return left.length === 0 ? undefined : { kind: "nodes", nodes: compressHostlist(left) };
  }
  return earlier.kind === later.kind && describeTarget(earlier) === describeTarget(later) ? undefined : earlier;
}
