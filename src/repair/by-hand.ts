// What an operator asks for. It holds in observe mode too, takes nothing from the budget, and is recorded with who asked.

import { messageOf } from "../base/errors.ts";
import { BatchError, batchReason } from "../batch/batch-system.ts";
import type { ActionResult } from "../contracts/api.ts";
import type { BatchNode } from "../contracts/batch.ts";
import type { EngineOptions, RepairEngine } from "./engine.ts";
import { drainingCheck, HEAD_PREFIX, isOut } from "./ownership.ts";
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
    private readonly options: Pick<EngineOptions, "batch" | "readNodes" | "ask" | "events">,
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
