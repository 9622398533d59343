// What one look at another monitor gives, whichever monitor it is.

import type { NodeHardware, ObservedNode, ObservedTotals } from "../../../contracts/observed.ts";

export interface Sample {
  readonly value: number;
  /** When it was measured, in milliseconds since 1970. */
  readonly time: number;
}

export interface SourceHost {
  /** As the monitor has it: a short name, a whole one or an address. */
  readonly host: string;
  readonly address?: string;
  readonly cluster?: string;
  /** When the monitor last heard it, on the monitor's clock. */
  readonly reportedAt: number;
  /** Why the monitor counts it as lost. */
  readonly lost?: string;
  /** By series. */
  readonly samples: ReadonlyMap<string, Sample>;
  readonly hardware: NodeHardware;
}

export interface SourceTotals extends ObservedTotals {
  /** When they were added up, on the monitor's clock. A grid need not say. */
  readonly reportedAt?: number;
}

export interface SourceReport {
  readonly hosts: readonly SourceHost[];
  readonly totals: readonly SourceTotals[];
}

export interface SourceNews {
  /** By the names of their nodes. */
  readonly nodes: ReadonlyMap<string, SourceHost>;
  readonly totals: readonly ObservedTotals[];
}

export interface Source {
  /** Such as `ganglia:1`; the id of its finding. */
  readonly name: string;
  /** Such as `Ganglia at monitor:8651`. */
  readonly description: string;
  readonly everyMs: number;
  /** How far the time of one and the same sample may differ between readings. */
  readonly waverMs: number;
  /** Rejects if it cannot be read whole. */
  read(signal: AbortSignal): Promise<SourceNews>;
}

export function observedNode(name: string, { cluster, samples, hardware }: SourceHost, stale: boolean): ObservedNode {
  const readings = Object.fromEntries([...samples].map(([series, { value }]) => [series, value]));
  return { name, cluster, stale, readings, hardware };
}
