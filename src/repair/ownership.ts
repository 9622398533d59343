// Whose drain it is, and which nodes must be left alone. Shared by the head and by `drover check --drain`.

import { batchReason } from "../batch/batch-system.ts";
import type { BatchNode } from "../contracts/batch.ts";

export const HEAD_PREFIX = "drover:";
export const HOOK_PREFIX = "drover-check:";

// Slurm adds such notes to whatever reason a node has.
const SLURM_NOTES = /( : (reboot [a-z ]+|not responding|node unexpectedly rebooted|ResumeTimeout reached))+$/i;
// Slurm's words, or none.
const LOST_REASON = /^(not responding|node unexpectedly rebooted|)$/i;
const LOST_IN_PBS = "node down: ";

export function drainReason(prefix: string, fault: { readonly id: string; readonly message: string }): string {
  return batchReason(`${prefix} ${fault.id}: ${fault.message}`);
}

export function withoutNotes(reason: string): string {
  return reason.replace(SLURM_NOTES, "");
}

export function isOut(node: BatchNode): boolean {
  return node.drain || node.down;
}

/** Drained with exactly this reason. A person who edits it, if only by adding a word, has taken the node over. */
export function isDrainedFor(node: BatchNode, reason: string | undefined): boolean {
  if (!node.drain || node.reason === null) return false;
  return node.reason === reason || withoutNotes(node.reason) === reason;
}

/** When a reboot outlasts ResumeTimeout, Slurm can take the drain off and leave the node down. */
export function hasLostDrain(node: BatchNode, reason: string): boolean {
  return node.down && !node.drain && node.reason !== reason && withoutNotes(node.reason ?? "") === reason;
}

/** The check that the node's reason names, if it was drained under this prefix. */
export function drainingCheck(node: BatchNode, prefix: string): string | undefined {
  if (!node.drain || !node.reason?.startsWith(`${prefix} `)) return undefined;
  return /^(\S+):/.exec(node.reason.slice(prefix.length + 1))?.[1];
}

/** Drained under this prefix for that check, whose id the reason may hold in plainer letters. */
export function isDrainedByCheck(node: BatchNode, prefix: string, id: string): boolean {
  return node.drain && `${node.reason} `.startsWith(`${batchReason(`${prefix} ${id}:`)} `);
}

export function whyUntouchable(node: BatchNode): string | undefined {
  if (!node.understood) return `its state in the batch system, ${node.state}, is not one that Drover knows`;
  if (node.powerSaved) return "the batch system is saving power on it";
  if (node.rebooting) return "a reboot is pending";
  return undefined;
}

/** Down only because the batch system lost sight of it, which is nobody's decision. */
export function isLost(node: BatchNode): boolean {
  if (!node.down || node.drain) return false;
  const reason = node.reason ?? "";
  // A person may well type PBS's words in Slurm, which names the author of every reason.
  return LOST_REASON.test(reason) || (node.reasonBy === null && reason.startsWith(LOST_IN_PBS));
}

/** For a node that Drover has no claim on. */
export function whyNotDrain(node: BatchNode, evenIfLost = false): string | undefined {
  if (isOut(node) && !(evenIfLost && isLost(node)))
    return `it is already out, for a reason that is not Drover's: ${node.reason ?? "none given"}`;
  return whyUntouchable(node) ?? (node.maintenance ? "it is in a maintenance reservation" : undefined);
}

/** For a node that Drover has a claim on. */
export function whyNotResume(node: BatchNode): string | undefined {
  return whyUntouchable(node) ?? (node.responding ? undefined : "the batch system does not hear it");
}

/** Drained, for a reason that starts with one of these. */
export function isDrainedUnder(node: BatchNode, starts: readonly string[]): boolean {
  const reason = node.reason?.toLowerCase() ?? "";
  return node.drain && starts.some((start) => reason.startsWith(start.toLowerCase()));
}
