// Heat, switching nodes off and on, and planned outages.

import * as z from "zod";
import {
  callOffRequest,
  maintenanceRecord,
  maintenanceRequest,
  powerAnswer,
  powerOffRequest,
  powerOnRequest,
  powerQuery,
  powerStatus,
} from "../contracts/power.ts";
import type { SitePower } from "../repair/power/site-power.ts";
import type { App } from "./app.ts";

const VIEWER = { role: "viewer" } as const;
const OPERATOR = { role: "operator" } as const;

export function powerRoutes(api: App, { desk, heat, maintenance }: SitePower): void {
  const status = { summary: "Heat, and nodes' power", querystring: powerQuery, response: { 200: powerStatus } };
  api.get("/power", { config: VIEWER, schema: status }, ({ query }) => desk.status(query.nodes));

  const on = { summary: "Boot, verify and resume nodes", body: powerOnRequest, response: { 200: powerAnswer } };
  api.post("/power/on", { config: OPERATOR, schema: on }, ({ body, caller }) => desk.on(body, caller.name));

  const off = { summary: "Drain nodes and switch them off", body: powerOffRequest, response: { 200: powerAnswer } };
  api.post("/power/off", { config: OPERATOR, schema: off }, ({ body, caller }) => desk.off(body, caller.name));

  const callOff = { summary: "End a heat emergency", body: callOffRequest, response: { 200: powerStatus } };
  api.post("/power/call-off", { config: OPERATOR, schema: callOff }, async ({ body, caller }) => {
    await heat.callOff(body, caller.name);
    return await desk.status();
  });

  const list = { summary: "Planned outages", response: { 200: z.array(maintenanceRecord) } };
  api.get("/maintenance", { config: VIEWER, schema: list }, async () => maintenance.list());

  const response = { 200: maintenanceRecord };
  const add = { summary: "Plan an outage", body: maintenanceRequest, response };
  api.post("/maintenance", { config: OPERATOR, schema: add }, ({ body, caller }) => maintenance.add(body, caller.name));

  const params = z.object({ id: z.string().max(64) });
  const cancel = { summary: "Cancel an outage that has not begun", params, response };
  api.post("/maintenance/:id/cancel", { config: OPERATOR, schema: cancel }, ({ params: { id }, caller }) =>
    maintenance.cancel(id, caller.name),
  );

  const end = { summary: "End an outage, and bring its nodes back", params, response };
  api.post("/maintenance/:id/end", { config: OPERATOR, schema: end }, ({ params: { id }, caller }) =>
    maintenance.end(id, caller.name),
  );
}
