// The state machine of an order: a pure function from an order and its node's situation to the next order.

import { formatDuration } from "../../base/units.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import type { NewEvent } from "../../contracts/events.ts";
import { isLost, isOut } from "../ownership.ts";
import { type Order, powerEvent, turnedOn } from "./order.ts";
import type { PowerSettings } from "./settings.ts";

/** Each does no harm if a restart repeats it. */
export type Call = "shut-down" | "cut" | "on" | "read";

/** What has happened in the order's present phase, since this head started or a pause ended. */
export interface Progress {
  readonly elapsedMs: number;
  /** The calls that have succeeded. */
  readonly done: ReadonlySet<Call>;
  readonly cuts: number;
  readonly failure: string | undefined;
  readonly power: "on" | "off" | "unknown";
  /** A report of its agent has arrived in this time. */
  readonly reported: boolean;
}

export interface NodeSituation {
  readonly wall: number;
  readonly settings: PowerSettings;
  /** `none`: it is no node of the batch system. */
  readonly batch: BatchNode | "none" | "unreadable";
  readonly agent: "heard" | "silent" | "none";
  readonly boot: string | undefined;
  readonly hasBmc: boolean;
  /** What the repair engine has made of it. `parked`: it is out by order, and returns unless something is wrong. */
  readonly standing: "free" | "parked" | "faulty" | "resumed-by-hand";
  /** Defined while heat is shutting it down, whoever gave its order. */
  readonly emergency: { readonly jobs: "requeue" | "cancel"; readonly elapsedMs: number } | undefined;
  /** Why it may not begin to shut down, or to boot, yet. */
  readonly notItsTurn: string | undefined;
  /** No call to it is under way or just over, and there is room for one. */
  readonly mayCall: boolean;
  readonly progress: Progress;
}

export interface SwitchDecision {
  /** The same object if nothing changes; undefined ends it. */
  readonly order: Order | undefined;
  readonly events?: readonly NewEvent[];
  readonly call?: Call;
  readonly endJobs?: "requeue" | "cancel";
}

/** In a heat emergency, neither jobs nor the batch system hold up a shutdown for longer. */
export const HEAT_PATIENCE_MS = 60_000;
const DRAIN_PATIENCE_MS = 60_000;
const MOST_CUTS = 5;
const NOT_DRAINED = "it is not drained yet";
export const BOOTED_BY_HAND = "someone else has switched it on; it stays out until `drover power on`";

export function decideSwitch(order: Order, situation: NodeSituation): SwitchDecision {
  switch (order.phase) {
    case "draining":
      return watchDraining(order, situation);
    case "shutting-down":
      return watchShutdown(order, situation);
    case "off":
      return noticeResume(order, situation) ?? watchOff(order, situation);
    case "queued":
      return watchQueued(order, situation);
    case "booting":
      return noticeBoot(order, situation) ?? watchBoot(order, situation);
    case "verifying":
      return watchReturn(order, situation);
    case "failed":
      return (order.goal === "on" && noticeBoot(order, situation)) || (noticeResume(order, situation) ?? { order });
  }
}

function watchDraining(order: Order, situation: NodeSituation): SwitchDecision {
  const { batch, progress, emergency, notItsTurn, mayCall, wall, boot } = situation;
  if (!emergency && order.cause === "heat") return { order: undefined };
  if (!emergency && situation.standing === "resumed-by-hand") return letGo(order);
  const obstacle = whyNotIdle(order, batch);
  const outOfTime = emergency && Math.min(emergency.elapsedMs, progress.elapsedMs) >= HEAT_PATIENCE_MS;
  if (obstacle !== undefined && !outOfTime) {
    const { jobs = "wait", graceMs = 0 } = emergency ? { jobs: emergency.jobs, graceMs: 0 } : order;
    // A job that is requeued before the drain would start here again.
    const mayEnd = typeof batch === "object" && batch.drain && progress.elapsedMs >= graceMs;
    return { order: noted(order, obstacle, false), endJobs: mayEnd && jobs !== "wait" ? jobs : undefined };
  }
  if (notItsTurn !== undefined || !mayCall) return { order: noted(order, notItsTurn, obstacle === undefined) };
  return {
    order: { ...order, phase: "shutting-down", since: wall, oldBoot: boot, note: undefined },
    events: powerEvent(order, "shutting-down", "info", `shutting down: ${order.reason}`),
    call: "shut-down",
  };
}

function whyNotIdle({ idle }: Order, batch: NodeSituation["batch"]): string | undefined {
  if (batch === "none") return undefined;
  if (batch === "unreadable") return idle ? undefined : "the batch system cannot be read";
  if (isExposed(batch)) return NOT_DRAINED;
  return batch.busy && !batch.down ? "jobs are still on it" : undefined;
}

/** Slurm gives jobs to a node that was only "Not responding" as soon as it is back. */
function isExposed(node: BatchNode): boolean {
  return !isOut(node) || isLost(node);
}

function watchShutdown(order: Order, situation: NodeSituation): SwitchDecision {
  const { progress, hasBmc, agent, boot, settings, mayCall } = situation;
  if (hasBmc && progress.power === "off") return becomeOff(order, situation, "the power is off");
  if (!hasBmc && agent !== "heard" && progress.done.has("shut-down")) {
    return becomeOff({ ...order, oldBoot: undefined }, situation, "it has shut down; no BMC can confirm that");
  }
  if (!situation.emergency && isInService(situation.batch)) return watchResumed(order, situation);
  // Someone has switched it on again while the head was away.
  if (!situation.emergency && agent === "heard" && order.oldBoot !== undefined && boot !== order.oldBoot) {
    return fail(order, situation, "it has booted again, and is left on");
  }
  if (!mayCall) return { order };
  if (progress.elapsedMs < settings.shutdown_deadline) {
    if (!progress.done.has("shut-down")) return { order, call: "shut-down" };
    return { order, call: hasBmc ? "read" : undefined };
  }
  const late = `it is not off after ${formatDuration(settings.shutdown_deadline)}`;
  if (!hasBmc) return fail(order, situation, `${late}, and has no BMC`);
  if (progress.cuts >= MOST_CUTS) return fail(order, situation, `${late}, and its BMC does not cut the power`);
  if (order.cut) return { order, call: "cut" };
  const events = powerEvent(order, "cut", "warning", `${late}, so its power is cut`);
  return { order: { ...order, cut: true }, events, call: "cut" };
}

function isInService(batch: NodeSituation["batch"]): boolean {
  return typeof batch === "object" && !isOut(batch);
}

/** It may have jobs again, so nothing more is sent. The shutdown that it was told of may still come. */
function watchResumed(order: Order, { progress, settings, hasBmc, mayCall }: NodeSituation): SwitchDecision {
  if (progress.elapsedMs >= settings.shutdown_deadline) return letGo(order);
  return { order, call: hasBmc && mayCall ? "read" : undefined };
}

function becomeOff(order: Order, { wall }: NodeSituation, message: string): SwitchDecision {
  const off: Order = { ...order, phase: "off", since: wall };
  const next = order.goal === "on" && order.actor !== undefined ? turnedOn(off, order.actor, wall) : off;
  return { order: next, events: powerEvent(order, "off", "info", message) };
}

/** In a maintenance people boot nodes all the time, and its end is not forgotten. */
function watchOff(order: Order, { agent, boot, progress }: NodeSituation): SwitchDecision {
  const isUp = agent === "heard" && progress.reported && boot !== order.oldBoot;
  if (!isUp || order.cause === "maintenance" || order.note === BOOTED_BY_HAND) return { order };
  return { order: noted(order, BOOTED_BY_HAND), events: powerEvent(order, "by-hand", "warning", BOOTED_BY_HAND) };
}

function watchQueued(order: Order, situation: NodeSituation): SwitchDecision {
  const { batch, agent, progress, notItsTurn, mayCall, hasBmc, wall } = situation;
  const awaitsDrain = typeof batch === "object" && isExposed(batch) && agent !== "none";
  if (awaitsDrain && progress.elapsedMs < DRAIN_PATIENCE_MS) return { order: noted(order, NOT_DRAINED) };
  // It is on already, or else its agent is about to count as silent.
  if (agent === "heard" && order.oldBoot === undefined) return noticeBoot(order, situation) ?? { order };
  if (notItsTurn !== undefined || !mayCall) return { order: noted(order, notItsTurn) };
  const booting: Order = { ...order, phase: "booting", since: wall, note: undefined };
  if (hasBmc) return { order: booting, events: powerEvent(order, "on", "info", "switching it on"), call: "on" };
  const note = "it has no BMC, so a person must switch it on";
  return { order: { ...booting, note }, events: powerEvent(order, "by-hand", "warning", note) };
}

function watchBoot(order: Order, situation: NodeSituation): SwitchDecision {
  const { progress, settings, hasBmc, mayCall } = situation;
  if (progress.elapsedMs >= settings.boot_deadline) {
    return fail(order, situation, `it is not up after ${formatDuration(settings.boot_deadline)}`);
  }
  return { order, call: hasBmc && mayCall && !progress.done.has("on") ? "on" : undefined };
}

/** Undefined until the node is up. The engine must know of the new boot first, or it would skip the verification job. */
function noticeBoot(order: Order, { agent, batch, boot, progress, wall }: NodeSituation): SwitchDecision | undefined {
  const newBoot = order.oldBoot === undefined || boot !== order.oldBoot;
  const upWithoutAgent = typeof batch === "object" ? batch.responding : progress.done.has("on");
  if (!(agent === "none" ? upWithoutAgent : progress.reported && newBoot)) return undefined;
  return {
    order: { ...order, phase: "verifying", since: wall, note: undefined },
    events: powerEvent(order, "up", "info", "it is up"),
  };
}

function watchReturn(order: Order, { standing, batch, progress, settings }: NodeSituation): SwitchDecision {
  const unheard = typeof batch === "object" && batch.drain && !batch.responding;
  if (order.note !== undefined && !unheard && batch !== "unreadable") {
    return { order: noted(order, undefined), events: powerEvent(order, "up", "info", "it is up") };
  }
  if (order.note === undefined && unheard && standing === "parked" && progress.elapsedMs >= settings.boot_deadline) {
    const note = `it is up, but the batch system does not hear it after ${formatDuration(settings.boot_deadline)}`;
    return { order: noted(order, note), events: powerEvent(order, "failed", "critical", note) };
  }
  if (standing === "parked" || batch === "unreadable") return { order };
  if (standing === "faulty" || batch === "none" || !isOut(batch)) return { order: undefined };
  const message = `it is on, and stays out for a reason that is not Drover's: ${batch.reason ?? "none given"}`;
  return { order: undefined, events: powerEvent(order, "left-alone", "info", message) };
}

/** A person has put it back into service themselves. */
function noticeResume(order: Order, { standing, agent, progress }: NodeSituation): SwitchDecision | undefined {
  return standing === "resumed-by-hand" && agent === "heard" && progress.reported ? letGo(order) : undefined;
}

function letGo(order: Order): SwitchDecision {
  return { order: undefined, events: powerEvent(order, "cancelled", "info", "someone has resumed it, so it stays on") };
}

function fail(order: Order, { progress, wall }: NodeSituation, what: string): SwitchDecision {
  const note = progress.failure === undefined ? what : `${what}: ${progress.failure}`;
  // A node that has not gone off will have no new boot to wait for.
  const oldBoot = order.phase === "shutting-down" ? undefined : order.oldBoot;
  return {
    order: { ...order, phase: "failed", since: wall, oldBoot, note },
    events: powerEvent(order, "failed", "critical", note),
  };
}

function noted(order: Order, note: string | undefined, idle = order.idle): Order {
  return order.note === note && order.idle === idle ? order : { ...order, note, idle };
}
