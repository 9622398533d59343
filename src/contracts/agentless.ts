// Nodes that have no agent, and that the head knows through another monitor.

import type { CheckResult } from "./health.ts";

export interface AgentlessNode {
  /** Keyed like `source.from`. */
  readonly facts: Readonly<Record<string, string>>;
  readonly lastSeen: number | undefined;
  /** Why its health is unknown. Undefined while it is heard. */
  readonly trouble: string | undefined;
  /** Its checks that cannot be judged from what the monitor gives, and why. */
  readonly notApplicable: readonly CheckResult[];
}

export interface AgentlessNodes {
  names(): string[];
  has(node: string): boolean;
  /** It is heard, and its checks have been judged as they are configured now. */
  isJudged(node: string): boolean;
  describe(node: string): AgentlessNode | undefined;
  /** Judges its checks anew, on the latest readings. Throws if the last look at it failed. */
  runChecks(node: string): CheckResult[];
}

export const NO_AGENTLESS_NODES: AgentlessNodes = {
  names: () => [],
  has: () => false,
  isJudged: () => false,
  describe: () => undefined,
  runChecks: () => [],
};
