// For a site that still runs NHC while Drover observes: where the two come to different conclusions.

import type { BatchNode } from "../contracts/batch.ts";
import type { NewEvent } from "../contracts/events.ts";
import type { CheckState } from "../contracts/health.ts";
import { presentFaults } from "./faults.ts";
import { isDrainedUnder, whyNotDrain } from "./ownership.ts";
import type { RepairSettings } from "./settings.ts";

const NHC_PREFIX = "NHC:";

interface Standing {
  /** Who holds the node to be sick. */
  readonly by: "nhc" | "drover" | "both";
  readonly dueAt: number;
  told: boolean;
}

export class Disagreements {
  private readonly standings = new Map<string, Standing>();
  private nhcSeen = false;

  /** Each disagreement is told once. `checks` is undefined for a silent agent, and `now` is monotonic. */
  compare(
    node: BatchNode,
    checks: readonly CheckState[] | undefined,
    settings: RepairSettings,
    now: number,
  ): NewEvent | undefined {
    const byNhc = isDrainedUnder(node, [NHC_PREFIX]);
    this.nhcSeen ||= byNhc;
    if (checks === undefined) return undefined;
    const [fault] = presentFaults(checks);
    const doubts = checks.some(
      ({ status, latest, settled }) => !settled || status === "critical" || latest === "critical",
    );
    const runsNhc = this.nhcSeen || settings.adopt_reasons.some((start) => start.toUpperCase().startsWith("NHC"));

    let by: Standing["by"] | undefined;
    if (byNhc && fault) by = "both";
    else if (byNhc && !doubts) by = "nhc";
    else if (fault && runsNhc && whyNotDrain(node) === undefined) by = "drover";
    else if (byNhc || (doubts && this.standings.get(node.name)?.by === "drover")) return undefined;
    const standing = this.update(node.name, by, settings.disagree_after, now);
    if (!standing || standing.by === "both" || standing.told || now < standing.dueAt) return undefined;

    standing.told = true;
    const message = fault
      ? `Drover would drain it, but NHC has not: ${fault.id}: ${fault.message}`
      : `NHC holds it drained, but no check of Drover's fails: ${node.reason}`;
    return { type: "repair.disagreement", severity: "warning", node: node.name, check: fault?.id, message };
  }

  /** Takes back a disagreement that could not be confirmed. If it lasts, it comes up again. */
  postpone(node: string, settings: RepairSettings, now: number): void {
    const standing = this.standings.get(node);
    if (standing) this.standings.set(node, { by: standing.by, dueAt: now + settings.disagree_after, told: false });
  }

  private update(node: string, by: Standing["by"] | undefined, patienceMs: number, now: number): Standing | undefined {
    const before = this.standings.get(node);
    if (by === undefined) this.standings.delete(node);
    if (by === undefined || before?.by === by) return by && before;
    // NHC runs only every few minutes, so it is given time to follow. A drain that it makes first needs none.
    const standing = { by, dueAt: by === "nhc" && before === undefined ? now : now + patienceMs, told: false };
    this.standings.set(node, standing);
    return standing;
  }
}
