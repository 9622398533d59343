// All that a site model is made from. Only the site's name and the time are needed.

import type { BatchJob, BatchNode, BatchPartition } from "../../contracts/batch.ts";
import type { Health } from "../../contracts/health.ts";
import type { Link } from "../../contracts/links.ts";
import type { MpiInstallation, ObservedNode, ObservedTotals } from "../../contracts/observed.ts";
import type { Overtaking } from "../../contracts/overtaking.ts";
import type { InfoSettings } from "../settings.ts";

export interface BatchState {
  readonly system: string;
  readonly version?: string;
  readonly nodes: readonly BatchNode[];
  readonly partitions: readonly BatchPartition[];
  /** Undefined where they are not known. */
  readonly jobs?: readonly BatchJob[];
}

export interface SiteInputs {
  readonly name: string;
  /** When the oldest input was read, in milliseconds since 1970. */
  readonly time: number;
  /** Of its head. `settings.host` goes first; the default is the site's name. */
  readonly host?: string;
  readonly port?: number;
  readonly settings?: InfoSettings;
  readonly overtaking?: Overtaking;
  /** The configuration's `groups`. */
  readonly groups?: Readonly<Record<string, ReadonlySet<string>>>;
  readonly batch?: BatchState;
  /** Of two for the same node, the first counts. */
  readonly nodes?: readonly ObservedNode[];
  readonly totals?: readonly ObservedTotals[];
  /** Undefined for a node that Drover does not watch. */
  readonly healthOf?: (node: string) => Health | undefined;
  /** A login node's, for the batch system's sub-clusters in which no node says what it has. */
  readonly assumedMpi?: readonly MpiInstallation[];
  readonly links?: readonly Link[];
}
