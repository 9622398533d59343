// Whether every node has come back once all is mended, or stays out with good cause.

import type { Machine } from "../cluster.ts";
import type { NodeEntry } from "../controller.ts";
import { FAULTS, type Fault } from "../faults.ts";
import type { World } from "../world.ts";
import type { Played } from "./moves.ts";
import type { Observer } from "./observer.ts";
import type { FaultName } from "./scenario.ts";

const ON_ONE_NODE = ["scontrol-drain", "scontrol-resume", "edit-reason", "drain", "resume", "reboot", "release"];

/** The nodes that users cannot have, although no person keeps them out. */
export function nodesStillOut({ controller }: World, observer: Observer): NodeEntry[] {
  const reserved = controller.reserved();
  return [...controller.nodes.values()].filter((node) => {
    const { drain, down, reboot, machine } = node;
    if (observer.isLeftToPerson(node)) return false;
    const stopped = controller.partitions.get(machine.partition) !== "up" || machine.power !== "on";
    return drain || down || reboot !== undefined || reserved.has(machine.name) || stopped;
  });
}

/** One fault that its ladder cures must never end in a hold, unless something else got in the way. */
export function isRightlyHeld({ name: node, rack }: Machine, played: readonly Played[]): boolean {
  // Drover leaves off what it finds switched off.
  if (played.some((move) => move.act === "power-cut" && move.rack === rack)) return true;
  const own = played.filter((move) => move.node === node && (move.act in FAULTS || move.act === "reboot"));
  const [first] = own;
  if (!first) return false;
  if (own.length > 1 || (first.act !== "reboot" && !isCurable(FAULTS[first.act as FaultName]))) return true;
  return played.some((move) => {
    if (move === first || move.untilMs < first.atMs) return false;
    const isLocal = move.act in FAULTS || move.act === "agent-restart" || ON_ONE_NODE.includes(move.act);
    return isLocal ? move.node === node : move.act !== "pause";
  });
}

/** A node that answers is never power-cycled. */
function isCurable({ kind, cure }: Fault): boolean {
  if (cure === "time" || cure === "technician") return false;
  return kind === "frozen" || (kind === "failing" && cure !== "power-cycle");
}
