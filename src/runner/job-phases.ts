// Tells the node's agent, if there is one, which phase the batch job is in.

import { markPhase } from "../client/mark-phase.ts";
import { batchJobOf, SHARING_MARK } from "./job-environment.ts";

export class JobPhases {
  /** A guest's phases are not those of the batch job in which it runs. */
  private isHeard = batchJobOf(process.env) !== undefined && process.env[SHARING_MARK] === undefined;

  /** Never fails, and waits for an agent that hangs only once. */
  async enter(phase: "staging" | "running" | "saving"): Promise<void> {
    if (!this.isHeard) return;
    try {
      await markPhase(phase);
      process.title = "drover-runner";
    } catch {
      this.isHeard = false;
    }
  }
}
