// An order to switch one node off or on, and how far it has come.
//
//   draining -> shutting-down -> off -> queued -> booting -> verifying; a shutdown or a boot can end in failed.

import type { NewEvent, Severity } from "../../contracts/events.ts";
import type { JobPolicy, NodePower } from "../../contracts/power.ts";

export type Phase = NonNullable<NodePower["phase"]>;
export type Cause = NonNullable<NodePower["cause"]>;

export interface Order {
  readonly phase: Phase;
  /** Where it is to end up. A shutdown that has begun is seen through first. */
  readonly goal: "off" | "on";
  readonly cause: Cause;
  readonly reason: string;
  /** Absent where the heat watch gave it. */
  readonly actor?: string;
  /** On the wall clock, for people. */
  readonly since: number;
  readonly jobs?: JobPolicy;
  readonly graceMs?: number;
  /** It has been seen drained and idle, so it can go off after the batch system itself has. */
  readonly idle?: boolean;
  /** The id of the boot that is being ended. */
  readonly oldBoot?: string;
  /** Its shutdown has run out of time. */
  readonly cut?: boolean;
  /** It was silent already, and someone may have their hands in it. It is switched on only by name. */
  readonly leaveOff?: boolean;
  /** A person's reason for its drain, when the order was given. */
  readonly foundReason?: string;
  /** What is in the way, or went wrong. */
  readonly note?: string;
}

/** By node. Undefined ends the node's order. */
export type OrderChanges = ReadonlyMap<string, Order | undefined>;

export function isGoingOff({ phase }: Order): boolean {
  return phase === "draining" || phase === "shutting-down";
}

/** The order that follows when someone wants the node on. One that is on already goes through it in a moment. */
export function turnedOn(order: Order, actor: string, wall: number): Order {
  if (order.phase === "shutting-down") return { ...order, goal: "on", actor };
  const { cause, reason, oldBoot } = order;
  // After a failed shutdown it may still be in its old boot.
  const ended = order.phase === "off" || order.goal === "on" ? oldBoot : undefined;
  return { phase: "queued", goal: "on", cause, reason, actor, since: wall, oldBoot: ended };
}

export function powerEvent(order: Order, type: string, severity: Severity, message: string): NewEvent[] {
  return [{ type: `power.${type}`, severity, message, actor: order.actor }];
}
