// What the head can ask of one node's BMC, by either protocol. A client is asked one thing at a time.

import type { PowerCommand } from "../../../contracts/power-control.ts";
import type { LogEntry } from "../../ipmi/event-list.ts";
import type { Gauge } from "../../ipmi/gauge.ts";
import type { BmcGroup } from "./settings.ts";

export interface BmcTarget extends BmcGroup {
  readonly node: string;
}

export interface BmcState {
  readonly poweredOn: boolean | undefined;
  /** What the whole node draws. */
  readonly watts: number | undefined;
  readonly gauges: readonly Gauge[];
}

export interface BmcLog {
  readonly entries: readonly LogEntry[];
  /** Changes when the log does. Undefined if the entries may be incomplete. */
  readonly version: string | undefined;
}

/** Each rejects with a cause that a person can act on, and that holds no password. */
export interface BmcClient {
  readState(): Promise<BmcState>;
  /** Follows `readState`. Undefined if there is nothing new since `version`. */
  readLog(version: string | undefined): Promise<BmcLog | undefined>;
}

export interface BmcSwitch {
  isOn(): Promise<boolean>;
  /** Only a command that changes the present state. */
  send(command: PowerCommand): Promise<void>;
}

export function targetOf(group: BmcGroup, node: string): BmcTarget {
  return {
    ...group,
    node,
    host: group.host.replaceAll("{node}", node),
    system: group.system?.replaceAll("{node}", node),
  };
}

export function targetsOf(groups: readonly BmcGroup[]): BmcTarget[] {
  return groups.flatMap((group) => [...group.nodes].map((node) => targetOf(group, node)));
}
