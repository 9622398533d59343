// What the lead and the other parts have in common.

import type { Clock } from "../../base/clock.ts";
import type { SpanPart } from "../../contracts/span.ts";
import type { Environment } from "../mpi/request.ts";
import type { Outcome, PartCalls } from "./calls.ts";
import { Fault } from "./fault.ts";
import type { LinkEnd } from "./link.ts";

export interface RoleSetting {
  readonly index: number;
  readonly env: Environment;
  readonly clock: Clock;
  /** This part's own hosts. */
  readonly own: PartCalls;
  /** The first outcome counts. */
  readonly end: (outcome: Outcome) => void;
}

export interface Role {
  /** From the plan to the end, which it tells through `end` or by throwing. */
  play(parts: readonly SpanPart[]): Promise<void>;
  /** Tells the other parts. */
  close(outcome: Outcome): Promise<void>;
}

/** What it means for the job that the link to this part has ended. */
export function outcomeOf(end: LinkEnd, parts: readonly SpanPart[], index: number): Outcome {
  if (end.kind === "goodbye" && end.outcome) return end.outcome;
  const { site = "", hosts = [] } = parts[index] ?? {};
  const how = end.kind === "lost" ? end.how : "has gone";
  return { fault: new Fault("lost", [index], `the part on ${hosts[0]?.name} at ${site} ${how}`).told };
}
