// The reservations inside which nodes are verified: their names, and the removal of those that no plan wants.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Reservations } from "../batch/batch-system.ts";
import type { BatchReservation } from "../contracts/batch.ts";
import type { EventWriter } from "../store/event-writer.ts";
import { retryTime, SETTLE_MS } from "./claim.ts";

const PREFIX = "drover-verify-";

export function reservationName(node: string): string {
  return PREFIX + node;
}

export function reservedNodes(reservations: readonly BatchReservation[]): Set<string> {
  return new Set(
    reservations.filter(({ name }) => name.startsWith(PREFIX)).map(({ name }) => name.slice(PREFIX.length)),
  );
}

export class StrayReservations {
  private readonly refused = new Map<string, { readonly failures: number; readonly notBefore: number }>();

  constructor(
    private readonly reservations: Reservations | undefined,
    private readonly events: EventWriter,
    private readonly clock: Clock,
  ) {}

  isDue(node: string): boolean {
    return this.clock.monotonic() >= (this.refused.get(node)?.notBefore ?? 0);
  }

  async remove(node: string): Promise<void> {
    try {
      await this.reservations?.remove(reservationName(node));
      this.refused.delete(node);
    } catch (error) {
      const failures = this.refused.get(node)?.failures ?? 0;
      this.refused.set(node, {
        failures: failures + 1,
        notBefore: retryTime(this.clock.monotonic(), SETTLE_MS, failures),
      });
      const message = `its reservation ${reservationName(node)} could not be removed: ${messageOf(error)}`;
      if (failures === 0) this.events.record({ type: "repair.failed", severity: "critical", node, message });
    }
  }
}
