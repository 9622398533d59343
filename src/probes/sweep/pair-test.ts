// One run of the MPI program on two nodes.

import type { MpiFlavour } from "../../contracts/job-spec.ts";
import type { Speed } from "../../contracts/probe-sweep.ts";

/** The first compiles and launches, and the second is launched on. A node can fail in one role alone. */
export const ROLES = ["first", "second"] as const;
export type Role = (typeof ROLES)[number];

export type Pair = Readonly<Record<Role, string>>;

export type PairOutcome =
  | { readonly kind: "ran"; readonly speed: Speed; readonly flavour?: MpiFlavour }
  | {
      readonly kind: "failed";
      readonly stage: string;
      readonly cause: string;
      readonly output: string;
      readonly flavour?: MpiFlavour;
    }
  /** It says nothing about either node. */
  | { readonly kind: "not-run"; readonly cause: string };

export interface PairTest extends Pair {
  readonly outcome: PairOutcome;
}

export function otherRole(role: Role): Role {
  return role === "first" ? "second" : "first";
}

export function pairOf(node: string, role: Role, partner: string): Pair {
  return role === "first" ? { first: node, second: partner } : { first: partner, second: node };
}

export function pairKey({ first, second }: Pair): string {
  return `${first} ${second}`;
}
