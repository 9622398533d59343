// The inventory of the nodes.

import * as z from "zod";
import * as bodies from "../contracts/inventory.ts";
import type { InventoryReports } from "../fleet/inventory/reports.ts";
import type { App } from "./app.ts";

export function inventoryRoutes(
  api: App,
  reports: InventoryReports,
  refresh: (node: string) => Promise<bodies.InventoryRefreshAnswer>,
): void {
  const config = { role: "viewer" } as const;
  const summary = {
    summary: "Each key's values, with the nodes that have them",
    querystring: bodies.inventoryQuery,
    response: { 200: bodies.inventorySummary },
  };
  api.get("/inventory", { config, schema: summary }, async ({ query }) => reports.summary(query));

  const nodes = {
    summary: "All that is known of up to 1,000 nodes",
    querystring: bodies.inventoryQuery,
    response: { 200: z.array(bodies.nodeInventory) },
  };
  api.get("/inventory/nodes", { config, schema: nodes }, async ({ query }) => reports.nodes(query));

  const history = {
    summary: "Changes, newest first",
    querystring: bodies.inventoryHistoryQuery,
    response: { 200: z.array(bodies.inventoryChange) },
  };
  api.get("/inventory/history", { config, schema: history }, ({ query }) => reports.history(query));

  const diff = {
    summary: "The nodes that differ from their group",
    querystring: bodies.inventoryDiffQuery,
    response: { 200: z.array(bodies.groupDiff) },
  };
  api.get("/inventory/diff", { config, schema: diff }, async ({ query }) => reports.diff(query));

  const again = {
    summary: "Have nodes read their inventory now",
    body: bodies.inventoryRefreshRequest,
    response: { 200: z.array(bodies.inventoryRefreshAnswer) },
  };
  api.post("/inventory/refresh", { config: { role: "operator" }, schema: again }, async ({ body }) =>
    Promise.all(reports.nodesIn(body.nodes).map(refresh)),
  );
}
