// What operators can do to nodes, from the head's modules.

import type { NodeActions } from "../api/action-routes.ts";
import type { RecentReadings } from "../archive/recent-readings.ts";
import { messageOf } from "../base/errors.ts";
import type { OutsideChecks } from "../checks/outside-checks.ts";
import type { ActionResult } from "../contracts/api.ts";
import { type AskNode, CLEAR_FAULTS } from "../contracts/requests.ts";
import type { Roster } from "../fleet/roster.ts";
import { isClaimed } from "../repair/plan.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { HeadRepairs } from "./head-repairs.ts";

interface Modules {
  readonly repair: HeadRepairs;
  readonly ask: AskNode;
  readonly events: EventWriter;
  readonly roster: Roster;
  readonly outside: OutsideChecks;
  readonly readings: RecentReadings;
  readonly membership: { withdraw(node: string): Promise<void> };
}

const CLEAR_TIMEOUT_MS = 10_000;
const STILL_HELD = "It stays drained, and counts against max_drained until `drover node drain` makes the drain yours";

export function nodeActions(modules: Modules): NodeActions {
  const { byHand } = modules.repair;
  return {
    drain: (nodes, actor, reason) => byHand.drain(nodes, actor, reason),
    resume: (nodes, actor) => byHand.resume(nodes, actor),
    verify: (nodes, actor) => byHand.verify(nodes, actor),
    reboot: (nodes, actor) => byHand.reboot(nodes, actor),
    release: (nodes, actor) => byHand.release(nodes, actor),
    clear: (nodes, actor) => Promise.all(nodes.map((node) => clear(modules, node, actor))),
    async forget(nodes, actor) {
      const results: ActionResult[] = [];
      for (const node of nodes) results.push(await forget(modules, node, actor));
      return results;
    },
  };
}

async function clear({ ask, events, outside }: Modules, node: string, actor: string): Promise<ActionResult> {
  await events.commit([
    { type: "operator.clear", node, actor, severity: "info", message: `${actor} said that its faults are dealt with` },
  ]);
  const fromOutside = outside.clear(node, `cleared by ${actor}`);
  try {
    const ids = [...(await ask(node, CLEAR_FAULTS, null, CLEAR_TIMEOUT_MS)), ...fromOutside];
    return { node, ok: true, message: ids.length === 0 ? "it remembers no fault" : `cleared: ${ids.join(", ")}` };
  } catch (error) {
    return { node, ok: false, message: `its own checks are not cleared: ${messageOf(error)}` };
  }
}

async function forget(modules: Modules, node: string, actor: string): Promise<ActionResult> {
  const { membership, roster, outside, readings, repair, events } = modules;
  await membership.withdraw(node);
  await roster.forget(node);
  outside.clear(node, "the node is forgotten");
  readings.forget(node);
  await events.commit([
    { type: "operator.forget", node, actor, severity: "info", message: `${actor} had it forgotten` },
  ]);
  const caveat = isClaimed(repair.engine.planOf(node)) ? `. ${STILL_HELD}` : "";
  return { node, ok: true, message: `forgotten; its events are kept${caveat}` };
}
