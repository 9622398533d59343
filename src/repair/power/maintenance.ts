// A planned outage, and what the passing of time does to it. Pure.
//
//   planned -> running -> overdue. A person cancels the first, and ends the others: time alone switches nothing on.

import { compressHostlist } from "../../base/hostlist.ts";
import type { NewEvent, Severity } from "../../contracts/events.ts";
import type { JobPolicy, MaintenanceRecord } from "../../contracts/power.ts";

export interface Maintenance {
  readonly id: string;
  readonly nodes: readonly string[];
  /** On the wall clock, as people and the batch system have them. */
  readonly startsAt: number;
  readonly endsAt: number;
  readonly reason: string;
  readonly powerOff: boolean;
  readonly jobs: JobPolicy;
  readonly actor: string;
  readonly state: MaintenanceRecord["state"];
  /** When it was ended or cancelled, and by whom; by nobody if it was missed. */
  readonly closed?: { readonly at: number; readonly by?: string };
}

const KEPT_MS = 30 * 86_400_000;

export function isUnderWay({ state }: Maintenance): boolean {
  return state === "running" || state === "overdue";
}

export function reservationName({ id }: Maintenance): string {
  return `drover-maintenance-${id}`;
}

export function wantsReservation({ closed, endsAt }: Maintenance, wall: number): boolean {
  return closed === undefined && wall < endsAt;
}

/** Gives the same object if nothing changes, and undefined once it is to be forgotten. */
export function advanceMaintenance(plan: Maintenance, wall: number): { plan?: Maintenance; event?: NewEvent } {
  const { state, startsAt, endsAt, closed, id } = plan;
  if (closed) return wall - closed.at > KEPT_MS ? {} : { plan };
  if (state === "planned" && wall >= endsAt) {
    const event = maintenanceEvent(
      plan,
      "missed",
      "warning",
      "is dropped: its whole time passed while the head was away",
    );
    return { plan: { ...plan, state: "cancelled", closed: { at: wall } }, event };
  }
  if (state === "planned" && wall >= startsAt) {
    return { plan: { ...plan, state: "running" }, event: maintenanceEvent(plan, "started", "info", "begins") };
  }
  if (state === "running" && wall >= endsAt) {
    const news = `is past its time; its nodes stay out until \`drover maintenance end ${id}\``;
    return { plan: { ...plan, state: "overdue" }, event: maintenanceEvent(plan, "overdue", "warning", news) };
  }
  return { plan };
}

export function maintenanceEvent(plan: Maintenance, type: string, severity: Severity, news: string): NewEvent {
  const message = `maintenance ${plan.id} (${plan.reason}) ${news}; nodes: ${compressHostlist(plan.nodes)}`;
  return { type: `maintenance.${type}`, severity, message, actor: plan.closed?.by ?? plan.actor };
}
