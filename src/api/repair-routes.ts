// The state of repairs, and their pause.

import { pauseRequest, type RepairStatus, repairStatus } from "../contracts/repair.ts";
import type { App } from "./app.ts";

export interface RepairControls {
  status(): RepairStatus;
  pause(actor: string, reason: string | undefined): Promise<void>;
  resume(actor: string): Promise<void>;
}

export function repairRoutes(api: App, repairs: RepairControls): void {
  const response = { 200: repairStatus };
  const config = { role: "operator" } as const;

  const show = { summary: "What is being done about each node, and how much of each limit is used", response };
  api.get("/repairs", { config: { role: "viewer" }, schema: show }, async () => repairs.status());

  const pause = { summary: "Stop everything that Drover does by itself", body: pauseRequest.nullish(), response };
  api.post("/repairs/pause", { config, schema: pause }, async ({ body, caller }) => {
    await repairs.pause(caller.name, body?.reason);
    return repairs.status();
  });

  api.post("/repairs/resume", { config, schema: { summary: "End the pause", response } }, async ({ caller }) => {
    await repairs.resume(caller.name);
    return repairs.status();
  });
}
