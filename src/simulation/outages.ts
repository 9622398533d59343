// What the simulated operator does about a maintenance, heat or a power cut.

import { compressHostlist } from "../base/hostlist.ts";
import type { MaintenanceRecord, MaintenanceRequest, PowerAnswer, PowerStatus } from "../contracts/power.ts";
import type { Machine } from "./cluster.ts";
import type { Operator } from "./operator.ts";

export function planMaintenance(
  operator: Operator,
  machines: readonly Machine[],
  period: Pick<MaintenanceRequest, "startsAt" | "durationMs">,
): Promise<unknown> {
  const request: MaintenanceRequest = {
    ...period,
    nodes: compressHostlist(machines.map(({ name }) => name)),
    reason: "a new power strip",
    powerOff: true,
    jobs: "requeue",
  };
  return operator.call("POST", "/maintenance", request);
}

export async function endMaintenances(operator: Operator): Promise<void> {
  for (const { id, state } of await operator.call<MaintenanceRecord[]>("GET", "/maintenance")) {
    if (state === "running" || state === "overdue") await operator.call("POST", `/maintenance/${id}/end`, {});
  }
}

/** For the nodes of which Drover says that their shutdown or boot has failed, and those that it has left off for a person. */
export async function retryFailedPower(operator: Operator, drainedByPerson: readonly string[]): Promise<void> {
  const { nodes } = await operator.call<PowerStatus>("GET", "/power");
  for (const { node, phase } of nodes) {
    if (phase === "failed" || (phase === "off" && drainedByPerson.includes(node)))
      await operator.call("POST", "/power/on", { nodes: node });
  }
}

/** Those that Drover says it has left off are then asked for by name. */
export async function powerOn(operator: Operator): Promise<void> {
  const { skipped } = await operator.call<PowerAnswer>("POST", "/power/on", {});
  for (const { nodes } of skipped) await operator.call("POST", "/power/on", { nodes });
}
