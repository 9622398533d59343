// Joins heat, maintenance and the switchboard over one state, and moves them on together.

import { messageOf } from "../../base/errors.ts";
import type { Parking } from "../plan.ts";
import { HeatWatch } from "./heat-watch.ts";
import { JobEnder } from "./job-ender.ts";
import { MaintenanceBook } from "./maintenance-book.ts";
import { PowerDesk } from "./power-desk.ts";
import type { PowerState } from "./power-state.ts";
import { ReservationKeeper } from "./reservation-keeper.ts";
import type { PowerSite } from "./site.ts";
import { Switchboard } from "./switchboard.ts";

export class SitePower {
  readonly heat: HeatWatch;
  readonly desk: PowerDesk;
  readonly maintenance: MaintenanceBook;
  private readonly switchboard: Switchboard;
  private readonly reservations: ReservationKeeper;
  private readonly jobs: JobEnder;
  private stepping: Promise<void> | undefined;
  private lastFault: string | undefined;

  constructor(
    private readonly site: PowerSite,
    private readonly state: PowerState,
  ) {
    this.heat = new HeatWatch(site, state);
    this.switchboard = new Switchboard(site, state, (node) => this.heat.emergencyOf(node));
    this.desk = new PowerDesk(site, state, this.heat, this.switchboard);
    this.reservations = new ReservationKeeper(site, state);
    this.maintenance = new MaintenanceBook(site, state, this.reservations);
    this.jobs = new JobEnder(site);
  }

  parkingOf(node: string): Parking | undefined {
    const parking = this.state.parkingOf(node) ?? this.heat.parkingOf(node);
    const phase = this.state.orders.get(node)?.phase;
    // Undrained, it would go off under its jobs, or come up unverified.
    const insists = phase === "queued" || (phase === "draining" && this.heat.emergencyOf(node) !== undefined);
    const atWork = (phase ?? "draining") === "draining" && this.site.batchView.nodes?.get(node)?.busy;
    return parking && { ...parking, insists, atWork };
  }

  /** Does nothing while the last step goes on. */
  step(): void {
    this.stepping ??= this.state
      .exclusively(() => this.moveOn())
      .catch((error: unknown) => {
        const fault = messageOf(error);
        if (fault !== this.lastFault) this.site.log.error(`heat, power and maintenance are held up: ${fault}`);
        this.lastFault = fault;
      })
      .finally(() => {
        this.stepping = undefined;
      });
  }

  async close(): Promise<void> {
    await this.stepping;
  }

  private async moveOn(): Promise<void> {
    await this.heat.step();
    const evictions = [...(await this.maintenance.step()), ...(await this.switchboard.step())];
    this.reservations.step();
    if (this.site.repairs.whyPaused() === undefined) this.jobs.evict(evictions);
    this.lastFault = undefined;
  }
}
