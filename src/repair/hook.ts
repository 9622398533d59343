// Draining and resuming by a node itself, for Slurm's hooks on a site with no head. The rules are the head's.

import { type Clock, sleep } from "../base/clock.ts";
import { BatchError, type BatchSystem } from "../batch/batch-system.ts";
import type { BatchNode } from "../contracts/batch.ts";
import type { CheckState } from "../contracts/health.ts";
import { Budget } from "./budget.ts";
import { looksMended, presentFaults } from "./faults.ts";
import {
  drainingCheck,
  drainReason,
  HOOK_PREFIX,
  isDrainedFor,
  isOut,
  whyNotDrain,
  whyNotResume,
} from "./ownership.ts";
import type { Limit } from "./settings.ts";

/** Undefined until the node has first looked, as after the boot of a diskless one. */
export type HookMemory =
  | { readonly kind: "clear" }
  | { readonly kind: "draining" | "drained"; readonly reason: string }
  | { readonly kind: "overridden"; readonly checks: readonly string[] };

export interface HookOptions {
  readonly node: string;
  readonly batch: BatchSystem;
  readonly limit: Limit;
  readonly clock: Clock;
  readonly remember: (memory: HookMemory) => void;
}

const CLEAR: HookMemory = { kind: "clear" };
const ATTEMPTS = 3;
const RETRY_WITHIN_MS = 1500;

/** Says what was done. Rejects if the batch system cannot be read or changed. */
export async function handleOnNode(
  options: HookOptions,
  checks: readonly CheckState[],
  memory: HookMemory | undefined,
): Promise<string> {
  const failing = checks.filter(({ status }) => status === "critical").map(({ id }) => id);
  const waived = memory?.kind === "overridden" ? memory.checks.filter((id) => failing.includes(id)) : [];
  const [fault] = presentFaults(checks).filter(({ id }) => !waived.includes(id));
  // The usual case costs the batch system nothing.
  if (!fault && (memory?.kind === "clear" || memory?.kind === "overridden")) {
    if (memory.kind === "overridden") options.remember(waived.length === 0 ? CLEAR : { ...memory, checks: waived });
    return waived.length === 0 ? "nothing to do" : "not drained again: a person resumed it";
  }

  const { me } = await read(options);
  if (isOurs(me, memory)) return await considerResume(options, me, checks);
  if (memory?.kind === "drained" && !isOut(me)) {
    options.remember({ kind: "overridden", checks: failing });
    return "not drained again: a person resumed it";
  }
  // While a person's edit of the reason stands, the old reason is kept to tell the two apart.
  if (drainingCheck(me, HOOK_PREFIX) === undefined) options.remember(CLEAR);
  return fault ? await drainWithinBudget(options, drainReason(HOOK_PREFIX, fault)) : "nothing to do";
}

function isOurs(me: BatchNode, memory: HookMemory | undefined): boolean {
  if (memory && "reason" in memory) return isDrainedFor(me, memory.reason);
  return drainingCheck(me, HOOK_PREFIX) !== undefined;
}

async function considerResume(options: HookOptions, me: BatchNode, checks: readonly CheckState[]): Promise<string> {
  options.remember({ kind: "drained", reason: me.reason ?? "" });
  const cause = drainingCheck(me, HOOK_PREFIX) ?? "";
  const proven = checks.every(({ id, settled }) => id !== cause || settled);
  if (!proven || !looksMended([cause], checks)) return `stays drained: ${me.reason}`;
  const obstacle = whyNotResume(me);
  if (obstacle !== undefined) return `not resumed: ${obstacle}`;
  await options.batch.resume([me.name]);
  options.remember(CLEAR);
  return "resumed";
}

/** Nodes decide alone and at the same moment, so each counts again afterwards, and steps back if they were too many. */
async function drainWithinBudget(options: HookOptions, reason: string): Promise<string> {
  const { node, batch, clock, remember } = options;
  let refusal = "";
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (attempt > 0) await sleep(clock, Math.random() * RETRY_WITHIN_MS);
    const before = await read(options);
    const obstacle = whyNotDrain(before.me) ?? before.overBudget;
    if (obstacle !== undefined) return `not drained: ${obstacle}`;
    remember({ kind: "draining", reason });
    await batch.drain([node], reason);
    remember({ kind: "drained", reason });
    const { me, overBudget } = await read(options);
    if (overBudget === undefined || !isDrainedFor(me, reason)) return `drained: ${reason}`;
    await batch.resume([node]);
    remember(CLEAR);
    refusal = overBudget;
  }
  return `not drained: ${refusal}`;
}

/** This node, and whether the others have used up the budget. */
async function read({ node, batch, limit }: HookOptions): Promise<{ me: BatchNode; overBudget: string | undefined }> {
  const nodes = await batch.nodes();
  const me = nodes.find(({ name }) => name === node);
  if (!me) throw new BatchError(`${batch.name} has no node called ${node}; DROVER_NODE names it`);
  const budget = new Budget({ key: "max_drained", site: limit }, nodes);
  for (const other of nodes) {
    if (other !== me && drainingCheck(other, HOOK_PREFIX) !== undefined) budget.spend(other);
  }
  return { me, overBudget: budget.whyExhausted(me) };
}
