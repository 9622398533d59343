// The network between sites: its links, tests out of turn, and the receiving end of other heads' tests.

import * as z from "zod";
import { link, measurement, type NetworkMap, networkMap, peerRequest, transferReceipt } from "../contracts/links.ts";
import type { NetworkMonitor } from "../network/monitor.ts";
import type { Reception } from "../network/reception.ts";
import { type App, HttpError } from "./app.ts";

const VIEWER = { role: "viewer" } as const;
const OPERATOR = { role: "operator" } as const;

export function networkRoutes(api: App, monitor: NetworkMonitor, map: () => NetworkMap): void {
  const list = { summary: "The links between sites", response: { 200: networkMap } };
  api.get("/network", { config: VIEWER, schema: list }, async () => map());

  const measure = { summary: "Measure a link now", body: peerRequest, response: { 200: measurement } };
  api.post("/network/measure", { config: OPERATOR, schema: measure }, ({ body }) => monitor.measure(body.peer));

  const relearn = { summary: "Forget what is usual for a link", body: peerRequest, response: { 200: link } };
  api.post("/network/relearn", { config: OPERATOR, schema: relearn }, ({ body, caller }) =>
    monitor.relearn(body.peer, caller.name),
  );
}

export function transferRoute(api: App, reception: Reception): void {
  const schema = {
    summary: "Time and discard a body of application/octet-stream",
    querystring: z.object({ ms: z.coerce.number().int().min(1).optional().describe("When to stop reading") }),
    response: { 200: transferReceipt },
  };
  // A scope of its own, so that no other route takes such a body.
  api.register(async (scope: App) => {
    scope.addContentTypeParser("application/octet-stream", (request, _, done) => done(null, request.raw));
    scope.post("/network/transfer", { config: VIEWER, schema }, async ({ body, raw, caller, query }) => {
      if (body !== raw) return { bytes: 0, bytesPerSecond: null };
      const outcome = await reception.receive(raw, caller.name, query.ms);
      if (outcome.kind === "received") return outcome.receipt;
      throw new HttpError(outcome.kind === "busy" ? 429 : 403, outcome.why);
    });
  });
}
