// Verification jobs: their results, and what operators ask.

import * as z from "zod";
import { expandHostlist } from "../base/hostlist.ts";
import {
  type VerificationAnswer,
  verificationAnswer,
  verificationQuery,
  verificationRequest,
  verificationRun,
} from "../contracts/verification.ts";
import type { RequestedRuns } from "../repair/verification/on-request.ts";
import type { Records } from "../repair/verification/records.ts";
import type { App } from "./app.ts";

const MAX_NODES = 20_000;

export function verificationRoutes(
  api: App,
  records: Records,
  requested: RequestedRuns,
  nodeNames: () => ReadonlySet<string>,
): void {
  const list = {
    summary: "Runs of verification jobs, newest first",
    querystring: verificationQuery,
    response: { 200: z.array(verificationRun) },
  };
  api.get("/verifications", { config: { role: "viewer" }, schema: list }, ({ query: { node, limit } }) =>
    records.runs(node === undefined ? undefined : expandHostlist(node, MAX_NODES), limit),
  );

  const actions = [
    ["/verifications", "start", "Begin the verification jobs of idle nodes"],
    ["/verifications/reset", "reset", "Forget the past figures of nodes"],
  ] as const;
  for (const [path, action, summary] of actions) {
    const schema = { summary, body: verificationRequest, response: { 200: z.array(verificationAnswer) } };
    api.post(path, { config: { role: "operator" }, schema }, async ({ body, caller }) => {
      const asked = [...new Set(expandHostlist(body.nodes, MAX_NODES))];
      const names = nodeNames();
      const known = asked.filter((node) => names.has(node));
      const unknown = asked.filter((node) => !names.has(node));
      const refusals = unknown.map(
        (node): VerificationAnswer => ({ node, ok: false, message: "there is no such node" }),
      );
      return [...(await requested[action](known, caller.name)), ...refusals];
    });
  }
}
