// Brings the batch system's reservations in line with the stored maintenances, whatever a crash or a person has left.

import { messageOf } from "../../base/errors.ts";
import type { Reservations } from "../../batch/batch-system.ts";
import { type Maintenance, maintenanceEvent, reservationName, wantsReservation } from "./maintenance.ts";
import type { PowerState } from "./power-state.ts";
import type { PowerSite } from "./site.ts";

const EVERY_MS = 60_000;
const RETRY_MS = 10_000;

export class ReservationKeeper {
  private present = new Set<string>();
  private readonly troubles = new Map<string, string>();
  private queue = Promise.resolve();
  private dueAt = 0;

  constructor(
    private readonly site: Pick<PowerSite, "batch" | "batchView" | "repairs" | "events" | "clock">,
    private readonly state: Pick<PowerState, "maintenances">,
  ) {}

  of(plan: Maintenance): { name: string | null; trouble: string | undefined } {
    const name = reservationName(plan);
    const lacking = !this.site.batch.reservations && plan.state === "planned";
    const trouble = lacking ? "this batch system has no reservations, so jobs start until then" : undefined;
    return { name: this.present.has(name) ? name : null, trouble: trouble ?? this.troubles.get(plan.id) };
  }

  /** Does not wait for the batch system. */
  step(): void {
    if (this.site.clock.monotonic() >= this.dueAt) void this.reconcile();
  }

  /** Never rejects. */
  reconcile(): Promise<void> {
    this.dueAt = Number.POSITIVE_INFINITY;
    this.queue = this.queue.then(async () => {
      const { reservations } = this.site.batch;
      if (reservations && this.state.maintenances.size > 0) await this.mendAll(reservations);
      this.dueAt = this.site.clock.monotonic() + (this.troubles.size > 0 ? RETRY_MS : EVERY_MS);
    });
    return this.queue;
  }

  /** Only those of this head's own maintenances are removed: another head may share the batch system. */
  private async mendAll(reservations: Reservations): Promise<void> {
    let unreadable: unknown;
    try {
      this.present = new Set((await reservations.list()).map(({ name }) => name));
    } catch (error) {
      unreadable = error;
    }
    for (const plan of [...this.state.maintenances.values()]) {
      const name = reservationName(plan);
      const wanted = wantsReservation(plan, this.site.clock.now());
      try {
        if (wanted !== this.present.has(name)) {
          if (unreadable) throw unreadable;
          await (wanted ? this.create(reservations, plan) : reservations.remove(name));
          if (!wanted) this.present.delete(name);
        }
        this.troubles.delete(plan.id);
      } catch (error) {
        const trouble = `${wanted ? "has no reservation" : "still has its reservation"}: ${messageOf(error)}`;
        if (!this.troubles.has(plan.id)) this.site.events.record(maintenanceEvent(plan, "failed", "warning", trouble));
        this.troubles.set(plan.id, `it ${trouble}`);
      }
    }
  }

  private async create(reservations: Reservations, plan: Maintenance): Promise<void> {
    const listing = this.site.batchView.nodes ?? (await this.site.repairs.readNodes());
    if (!listing) throw new Error("the batch system cannot be read");
    const nodes = plan.nodes.filter((node) => listing.has(node));
    if (nodes.length === 0) return;
    await reservations.create(reservationName(plan), nodes, { startsAt: plan.startsAt, endsAt: plan.endsAt });
    this.present.add(reservationName(plan));
  }
}
