// What an operator asks for. It holds in observe mode too, takes nothing from the budget, and is recorded with who asked.

import { messageOf } from "../base/errors.ts";
import { BatchError, batchReason } from "../batch/batch-system.ts";
import type { ActionResult } from "../contracts/api.ts";
import type { BatchNode } from "../contracts/batch.ts";
import { HEAD } from "../contracts/envelope.ts";
import type { NewEvent } from "../contracts/events.ts";
import { askForReboot } from "./actions.ts";
import type { EngineOptions, RepairEngine } from "./engine.ts";
import type { InPlaceRepairs } from "./in-place.ts";
import { orderReboot, orderRelease, type Verdict } from "./orders.ts";
import { outcomeOf } from "./outcome.ts";
import { drainingCheck, HEAD_PREFIX, isOut } from "./ownership.ts";
import type { Plan, Situation } from "./plan.ts";
import { verifyNode } from "./verify.ts";

// Not `drover:`, so that such a drain is never resumed automatically.
const BY_HAND_PREFIX = "by";

interface Change {
  readonly verb: "drain" | "resume";
  readonly description: string;
  /** A result for a node that needs no command, or must not get one. */
  settled(node: BatchNode): Omit<ActionResult, "node"> | undefined;
  send(nodes: readonly string[]): Promise<void>;
  reached(node: BatchNode): boolean;
}

export class OperatorActions {
  constructor(
    private readonly engine: RepairEngine,
    private readonly inPlace: Pick<InPlaceRepairs, "release">,
    private readonly options: Pick<EngineOptions, "batch" | "readNodes" | "ask" | "events" | "pause">,
  ) {}

  drain(names: readonly string[], actor: string, why: string | undefined): Promise<ActionResult[]> {
    const reason = batchReason(`${BY_HAND_PREFIX} ${actor}: ${why?.trim() || "drained by hand"}`);
    const mayReplace = (node: BatchNode): boolean =>
      drainingCheck(node, HEAD_PREFIX) !== undefined ||
      (node.reason?.startsWith(`${BY_HAND_PREFIX} ${actor}:`) ?? false);
    return this.change(names, actor, {
      verb: "drain",
      description: `drained: ${reason}`,
      settled(node) {
        if (!isOut(node) || mayReplace(node)) return undefined;
        return {
          ok: node.drain,
          message: `already ${node.state}, and its reason is kept: ${node.reason ?? "none given"}`,
        };
      },
      send: (nodes) => this.options.batch.drain(nodes, reason),
      reached: (node) => node.drain && node.reason === reason,
    });
  }

  resume(names: readonly string[], actor: string): Promise<ActionResult[]> {
    return this.change(names, actor, {
      verb: "resume",
      description: "resumed",
      settled(node) {
        if (!isOut(node)) return { ok: true, message: "already in service" };
        return node.rebooting ? { ok: false, message: "not resumed: that would cancel its pending reboot" } : undefined;
      },
      send: (nodes) => this.options.batch.resume(nodes),
      reached: (node) => !isOut(node),
    });
  }

  verify(names: readonly string[], actor: string): Promise<ActionResult[]> {
    return Promise.all(
      names.map(async (node) => {
        const outcome = await verifyNode(this.options.ask, node, "all");
        const message = outcome.ok ? "verified: no check fails" : outcome.cause;
        const severity = outcome.ok ? "info" : "warning";
        await this.options.events.commit([
          { type: "operator.verify", node, actor, severity, message: `${actor} asked: ${message}` },
        ]);
        return { node, ok: outcome.ok, message };
      }),
    );
  }

  async reboot(names: readonly string[], actor: string): Promise<ActionResult[]> {
    const verdicts = await this.order(names, "reboot", actor, (plan, situation) => orderReboot(plan, situation, actor));
    const results: ActionResult[] = [];
    for (const node of names)
      results.push(resultOf(node, verdicts.get(node)) ?? (await this.rebootUnplanned(node, actor)));
    return results;
  }

  async release(names: readonly string[], actor: string): Promise<ActionResult[]> {
    // The head's own steps must not wait for the batch system: they may be what brings it back.
    const isHead = names.every((name) => name === HEAD);
    const verdicts = isHead ? undefined : await this.order(names, "release", actor, orderRelease);
    const results: ActionResult[] = [];
    for (const node of names) {
      const planned = resultOf(node, verdicts?.get(node)) ?? { node, ok: false, message: "it is not held" };
      const checks = await this.inPlace.release(node);
      if (planned.ok || checks.length === 0) {
        results.push(planned);
        continue;
      }
      const message = `released: the steps for ${checks.join(" and ")} are tried anew`;
      this.options.events.record(askedEvent("release", node, actor, message));
      results.push({ node, ok: true, message });
    }
    return results;
  }

  /** Gives no verdict for a node of no batch system. */
  private async order(
    names: readonly string[],
    verb: string,
    actor: string,
    judge: (plan: Plan, situation: Situation) => Verdict,
  ): Promise<Map<string, Verdict>> {
    const verdicts = new Map<string, Verdict>();
    const failures = await this.engine.order(names, (plan, situation) => {
      const verdict = judge(plan, situation);
      verdicts.set(situation.node.name, verdict);
      if (verdict.kind !== "taken") return { plan };
      return { ...verdict.decision, events: [askedEvent(verb, situation.node.name, actor, verdict.message)] };
    });
    for (const [node, cause] of failures)
      verdicts.set(node, { kind: "refused", message: `could not ${verb}: ${cause}` });
    return verdicts;
  }

  /** A node that someone else has drained, or that is in no batch system. Drover will not resume it. */
  private rebootUnplanned(name: string, actor: string): Promise<ActionResult> {
    const { batch, readNodes, ask, events, pause } = this.options;
    return this.engine.exclusively(async () => {
      const refusal = (why: string): ActionResult => ({ node: name, ok: false, message: `not rebooted: ${why}` });
      if (pause.why !== undefined) return refusal(pause.why);
      const nodes = await readNodes();
      if (!nodes) return refusal("the batch system cannot be read");
      const node = nodes.get(name);
      const reason = node?.reason ?? "";
      if (node && !node.drain) return refusal("it has just been resumed");
      if (node?.busy && !batch.reboot) return refusal("jobs run on it");
      if (node && batch.reboot && reason !== batchReason(reason || "?")) {
        return refusal("that would alter the reason that someone else gave it; use the batch system's own command");
      }
      const message = node
        ? "it is rebooted once it is idle, and stays drained for its present reason"
        : "it is rebooted now";
      await events.commit([askedEvent("reboot", name, actor, message)]);
      const outcome = await outcomeOf(() =>
        node && batch.reboot ? batch.reboot([name], reason) : askForReboot(ask, name),
      );
      if (outcome.ok) return { node: name, ok: true, message };
      events.record({ type: "operator.failed", node: name, actor, severity: "warning", message: outcome.cause });
      return refusal(outcome.cause);
    });
  }

  private async change(names: readonly string[], actor: string, change: Change): Promise<ActionResult[]> {
    const { readNodes, events } = this.options;
    const results = new Map<string, Omit<ActionResult, "node">>();
    await this.engine.exclusively(async () => {
      const before = await readNodes();
      if (!before) throw new BatchError("the batch system cannot be read; nothing was changed");
      for (const name of names) {
        const node = before.get(name);
        const result = node ? change.settled(node) : { ok: false, message: "not a node of any batch system here" };
        if (result) results.set(name, result);
      }
      const targets = names.filter((name) => !results.has(name));
      if (targets.length === 0) return;

      const type = `operator.${change.verb}`;
      const message = `${actor} asked to have it ${change.description}`;
      await events.commit(targets.map((node) => ({ type, node, actor, severity: "info", message })));
      const fault = await change.send(targets).then(() => undefined, messageOf);
      const after = await readNodes();
      for (const name of targets) {
        const node = after?.get(name);
        const ok = node ? change.reached(node) : fault === undefined;
        const outcome = ok ? change.description : `could not ${change.verb}: ${fault ?? `it is ${node?.state}`}`;
        results.set(name, { ok, message: outcome });
        if (!ok) events.record({ type: "operator.failed", node: name, actor, severity: "warning", message: outcome });
      }
    });
    this.engine.wake();
    return names.map((node) => ({ node, ok: false, message: "", ...results.get(node) }));
  }
}

function askedEvent(verb: string, node: string, actor: string, outcome: string): NewEvent {
  return {
    type: `operator.${verb}`,
    node: node === HEAD ? undefined : node,
    actor,
    severity: "info",
    message: `${actor} asked for a ${verb}: ${outcome}`,
  };
}

function resultOf(node: string, verdict: Verdict | undefined): ActionResult | undefined {
  if (!verdict || verdict.kind === "foreign") return undefined;
  return { node, ok: verdict.kind === "taken", message: verdict.message };
}
