// Carries out what a decision asks for. Commands go to the batch system; work on a node takes longer, and is waited for aside.

import { DroverError, messageOf } from "../base/errors.ts";
import type { BatchSystem } from "../batch/batch-system.ts";
import type { PowerControl } from "../contracts/power-control.ts";
import type { AskNode } from "../contracts/requests.ts";
import { PERFORM_STEP, STOP_MACHINE, type StepRequest } from "../contracts/steps.ts";
import type { Influences } from "./influences.ts";
import { deadlineOf, isLocal, type Rung } from "./ladder.ts";
import { type Outcome, outcomeOf } from "./outcome.ts";
import type { Action } from "./plan.ts";
import { reservationName } from "./reservations.ts";
import { verifyCheck, verifyNode } from "./verify.ts";

export interface Means {
  readonly batch: Pick<BatchSystem, "drain" | "resume" | "jobs" | "reboot" | "setDown" | "endJobs" | "reservations">;
  readonly ask: AskNode;
  readonly power: PowerControl;
  readonly influences: Influences;
  readonly pause: { readonly why: string | undefined };
}

const STOP_TIMEOUT_MS = 15_000;
// The node keeps the deadline itself, and its own account of a failure is the better one.
const ANSWER_SLACK_MS = 2000;

/** Nodes with the same key share one call to the batch system. Undefined for work on a node. */
export function commandKey({ batch }: Means, action: Action, node: string): string | undefined {
  switch (action.kind) {
    case "drain":
    case "drain-again":
    case "set-down":
      return `${action.kind} ${action.reason}`;
    case "resume":
      return action.kind;
    case "end-jobs":
      return `${action.kind} ${action.how}`;
    case "reserve":
    case "unreserve":
      return `${action.kind} ${node}`;
    case "step":
      return action.rung.step.step === "reboot" && batch.reboot ? `reboot ${action.reason}` : undefined;
    case "verify":
    case "look-again":
    case "test":
      return undefined;
  }
}

export function sendCommand({ batch }: Means, action: Action, nodes: readonly string[]): Promise<Outcome> {
  const name = reservationName(nodes[0] ?? "");
  return outcomeOf(async () => {
    if (action.kind === "drain" || action.kind === "drain-again") await batch.drain(nodes, action.reason);
    else if (action.kind === "set-down") await batch.setDown?.(nodes, action.reason);
    else if (action.kind === "resume") await batch.resume(nodes);
    else if (action.kind === "end-jobs") await endJobsOn(batch, nodes, action.how);
    else if (action.kind === "reserve") await batch.reservations?.create(name, nodes);
    else if (action.kind === "unreserve") await batch.reservations?.remove(name);
    else if (action.kind === "step") await batch.reboot?.(nodes, action.reason);
  });
}

/** Never rejects. */
export async function workOnNode(means: Means, action: Action, node: string, signal: AbortSignal): Promise<Outcome> {
  if (action.kind === "verify") return verifyNode(means.ask, node, action.mustAnswer);
  if (action.kind === "look-again") return verifyCheck(means.ask, node, action.check);
  if (action.kind === "step") return outcomeOf(() => performStep(means, node, action.rung, signal));
  if (action.kind === "test" && action.trial) {
    const tried = (await means.influences.trials?.run(node, signal)) ?? { ok: true };
    if (!tried.ok || action.trial === "only") return tried;
  }
  const reservation = action.kind === "test" && action.reserved ? reservationName(node) : undefined;
  return (await means.influences.jobs?.run(node, reservation, signal)) ?? { ok: true };
}

/** Undefined for a step that the head performs from outside. */
export function stepRequest({ check, index, step }: Rung): StepRequest | undefined {
  if (!isLocal(step.step)) return undefined;
  return {
    check,
    rung: index,
    step: step.step,
    service: step.service,
    options: step.options,
    plugin: step.plugin,
    deadlineMs: deadlineOf(step),
  };
}

export function askForStep(ask: AskNode, node: string, request: StepRequest): Promise<string> {
  return ask(node, PERFORM_STEP, request, request.deadlineMs + ANSWER_SLACK_MS);
}

export function askForReboot(ask: AskNode, node: string): Promise<null> {
  return ask(node, STOP_MACHINE, { how: "reboot" }, STOP_TIMEOUT_MS);
}

async function performStep(
  { ask, power, pause }: Means,
  node: string,
  rung: Rung,
  signal: AbortSignal,
): Promise<unknown> {
  const request = stepRequest(rung);
  if (request) return askForStep(ask, node, request);
  if (rung.step.step === "reboot") return askForReboot(ask, node);
  // Someone may have their hands in it.
  if (!(await power.isOn(node))) throw new DroverError("it is switched off, and Drover leaves it so");
  if (pause.why !== undefined) throw new DroverError(pause.why);
  signal.throwIfAborted();
  // The BMC has just answered, so it may have obeyed although its answer is lost. Only a new boot tells.
  return power.send(node, "cycle").catch((error: unknown) => `the BMC did not confirm it: ${messageOf(error)}`);
}

async function endJobsOn(batch: Means["batch"], nodes: readonly string[], how: "requeue" | "cancel"): Promise<void> {
  if (!batch.endJobs) throw new DroverError(`this batch system cannot be asked to ${how} jobs`);
  const inTheWay = (await batch.jobs()).filter(
    (job) => job.state !== "completing" && job.state !== "pending" && job.nodes.some((node) => nodes.includes(node)),
  );
  if (inTheWay.length === 0) return;
  await batch.endJobs(
    inTheWay.map(({ id }) => id),
    how,
  );
}
