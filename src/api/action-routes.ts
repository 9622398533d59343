// What operators do to nodes.

import * as z from "zod";
import { expandHostlist } from "../base/hostlist.ts";
import { type ActionResult, actionRequest, actionResult, type NodeAction } from "../contracts/api.ts";
import { HEAD } from "../contracts/envelope.ts";
import type { App } from "./app.ts";
import type { SiteView } from "./site-view.ts";

export type NodeActions = Record<
  NodeAction,
  (nodes: readonly string[], actor: string, reason: string | undefined) => Promise<ActionResult[]>
>;

const MAX_NODES = 20_000;
const SUMMARIES: Readonly<Record<NodeAction, string>> = {
  drain: "Keep new jobs off nodes until a person resumes them",
  resume: "Give nodes jobs again, whoever drained them",
  verify: "Run every check of the nodes afresh",
  reboot: "Drain nodes, reboot them once their jobs have ended, verify and resume them",
  release: "Give held nodes back to Drover, which repairs or verifies them anew",
  clear: "Say that remembered faults, such as a line of the kernel log, are dealt with",
  forget: "Withdraw nodes' enrolment, and forget their state",
};

export function actionRoutes(api: App, view: SiteView, actions: NodeActions): void {
  for (const [action, summary] of Object.entries(SUMMARIES) as [NodeAction, string][]) {
    const schema = { summary, body: actionRequest, response: { 200: z.array(actionResult) } };
    api.post(`/actions/${action}`, { config: { role: "operator" }, schema }, async ({ body, caller }) => {
      // The head is no node, but its own ladders can be given up too.
      if (action === "release" && body.nodes === HEAD) return actions.release([HEAD], caller.name, body.reason);
      const asked = expandHostlist(body.nodes, MAX_NODES);
      const names = view.names();
      const known = asked.filter((node) => names.has(node));
      const results = known.length === 0 ? [] : await actions[action](known, caller.name, body.reason);
      const unknown = asked.filter((node) => !names.has(node));
      return [...results, ...unknown.map((node) => ({ node, ok: false, message: "there is no such node" }))];
    });
  }
}
