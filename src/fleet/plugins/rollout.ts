// The roll-out of one version: its canaries prove themselves, then soak. Only then is anything assigned. Pure.

import { compareNodeNames } from "../../base/hostlist.ts";
import { formatDuration } from "../../base/units.ts";
import { HEAD } from "../../contracts/envelope.ts";
import type { CheckState } from "../../contracts/health.ts";
import type { PluginRollout, PluginTarget } from "../../contracts/plugin-api.ts";
import type { PluginStatus } from "../../contracts/plugins.ts";
import { listNodes } from "./placements.ts";

export interface Canary {
  readonly node: string;
  /** The run of its agent. A new one would have forgotten the faults so far. */
  readonly incarnation: string;
  /** The plugin's checks that were failing, and that gave any result, under the earlier version. */
  readonly failedBefore: readonly string[];
  readonly knownBefore: readonly string[];
}

export interface Rollout {
  readonly id: number;
  readonly version: number;
  /** Absent: wherever the plugin is assigned. */
  readonly target?: PluginTarget;
  readonly canaries: readonly Canary[];
  /** A person chose the canaries, so none is replaced. */
  readonly named: boolean;
  /** Canaries that would not run it, and have been replaced. */
  readonly passedOver: readonly string[];
  readonly proveMs: number;
  readonly soakMs: number;
  readonly phase: PluginRollout["phase"];
  readonly message: string;
  readonly actor: string;
  readonly startedAt: number;
  readonly endedAt?: number;
}

/** What the head knows of a canary now. */
export interface Sighting {
  /** `awaited`: it is not heard, but the head has not been listening for long. */
  readonly agent: "heard" | "awaited" | "silent";
  readonly incarnation?: string;
  /** Of the version on trial. */
  readonly status?: PluginStatus;
  /** Those of the version on trial. */
  readonly checks: readonly Pick<CheckState, "id" | "latest" | "message">[];
}

export interface Situation {
  /** Since the phase or the canaries last changed, or the head started: time that nobody watched does not count. */
  readonly elapsedMs: number;
  sight(node: string): Sighting;
  /** Nodes that could be canaries, the best first. */
  spares(): readonly Canary[];
}

const MAX_DEFAULT_CANARIES = 10;
const MAX_DEFAULT_SOAK_MS = 600_000;
const START_MS = 60_000;

export const defaultCanaryCount = (nodes: number): number => Math.min(Math.ceil(nodes / 20), MAX_DEFAULT_CANARIES);
/** A call that hangs is a fault only at its deadline, so the last sample gets that long. */
export const defaultSoakMs = (paceMs: number, deadlineMs: number): number =>
  Math.min(3 * paceMs + deadlineMs, MAX_DEFAULT_SOAK_MS);
export const timeToProve = (paceMs: number): number => START_MS + 2 * paceMs;

export function isOpen(rollout: Rollout | undefined): boolean {
  return rollout?.phase === "canary" || rollout?.phase === "soak";
}

export const canaryList = ({ canaries }: Pick<Rollout, "canaries">): string =>
  listNodes(canaries.map(({ node }) => node).sort(compareNodeNames));

export const waitingFor = (canaries: readonly Canary[]): string =>
  `waiting for ${canaryList({ canaries })} to run it and answer`;

/** Gives the same object if nothing has changed. */
export function advance(rollout: Rollout, situation: Situation): Rollout {
  if (!isOpen(rollout)) return rollout;
  const stop = ({ node }: Canary, cause: string): Rollout => ({
    ...rollout,
    phase: "stopped",
    message: `on ${node === HEAD ? "the head" : `the canary ${node}`}, ${cause}`,
  });
  const sighted = rollout.canaries.map((canary) => ({ canary, sighting: situation.sight(canary.node) }));
  for (const { canary, sighting } of sighted) {
    const cause = whyFailed(canary, sighting);
    if (cause !== undefined) return stop(canary, cause);
  }
  for (const { canary, sighting } of sighted) {
    const cause = whyNotTried(sighting);
    if (cause !== undefined) return replace(rollout, canary, situation) ?? stop(canary, cause);
  }
  for (const { canary, sighting } of sighted) {
    const cause = whyUnproven(canary, sighting);
    if (cause === undefined) continue;
    const limitMs = rollout.proveMs + (rollout.phase === "soak" ? rollout.soakMs : 0);
    return situation.elapsedMs > limitMs ? stop(canary, `after ${formatDuration(limitMs)}, ${cause}`) : rollout;
  }

  const soak = formatDuration(rollout.soakMs);
  if (rollout.phase === "canary") {
    return { ...rollout, phase: "soak", message: `it runs on ${canaryList(rollout)}; watching it for ${soak}` };
  }
  if (situation.elapsedMs < rollout.soakMs) return rollout;
  return { ...rollout, phase: "done", message: `it ran on ${canaryList(rollout)} for ${soak} without a fault` };
}

function whyFailed(canary: Canary, { agent, incarnation, status, checks }: Sighting): string | undefined {
  if (agent === "silent") return "the agent fell silent";
  if (agent === "awaited") return undefined;
  if (incarnation !== canary.incarnation) return "the agent restarted";
  if (!status) return undefined;
  if (status.faults > 0 || status.state === "failing" || status.state === "disabled") {
    return `it failed: ${status.message ?? "it gave no reason"}`;
  }
  const failing = checks.find(({ id, latest }) => latest === "critical" && !canary.failedBefore.includes(id));
  return failing && `its check ${failing.id} began to fail: ${failing.message}`;
}

function whyNotTried({ status }: Sighting): string | undefined {
  if (status?.state === "off") return "the configuration switches it off";
  return status?.state === "refused" ? `it is refused: ${status.message}` : undefined;
}

function whyUnproven({ knownBefore }: Canary, { agent, status, checks }: Sighting): string | undefined {
  if (agent !== "heard") return "the agent is not heard";
  if (!status) return "the agent has said nothing of it; its Drover may be too old for plugins";
  if (status.state === "missing") return `its files have not arrived${status.message ? `: ${status.message}` : ""}`;
  if (status.state !== "running" || !status.proven) return "it has not answered a call";
  const blind = checks.find(({ id, latest }) => latest === "unknown" && knownBefore.includes(id));
  return blind && `its check ${blind.id} is unknown: ${blind.message}`;
}

/** Undefined if no canary would be left. */
function replace(rollout: Rollout, unfit: Canary, situation: Situation): Rollout | undefined {
  if (rollout.named) return undefined;
  const used = new Set([...rollout.passedOver, ...rollout.canaries.map(({ node }) => node)]);
  const spare = situation.spares().find(({ node }) => !used.has(node));
  const canaries = [...rollout.canaries.filter((canary) => canary !== unfit), ...(spare ? [spare] : [])];
  if (canaries.length === 0) return undefined;
  const passedOver = [...rollout.passedOver, unfit.node];
  return { ...rollout, canaries, passedOver, phase: "canary", message: waitingFor(canaries) };
}
