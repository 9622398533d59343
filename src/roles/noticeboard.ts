// What the head's features tell each other. Each replaces its own entry when it starts; until then it is empty.

import { type AgentlessNodes, NO_AGENTLESS_NODES } from "../contracts/agentless.ts";
import type { OpenIncident } from "../contracts/incidents.ts";
import type { Link } from "../contracts/links.ts";
import type { Observation } from "../contracts/observed.ts";
import type { ProbeResult } from "../contracts/probes.ts";
import type { SiteModel } from "../contracts/site-model.ts";
import type { ParameterAnswer, ParameterQuery } from "../contracts/site-parameters.ts";
import type { KnownSite } from "../info/directory/known-site.ts";
import type { JobDesk } from "../jobs/lifecycle/job-desk.ts";

const NO_RESULTS: readonly ProbeResult[] = [];

export class Noticeboard {
  openIncidents: () => readonly OpenIncident[] = () => [];
  /** By key; empty for a node that has none. */
  inventoryOf: (node: string) => Readonly<Record<string, string>> = () => ({});
  /** What Ganglia and exporters report. */
  sourced: () => Observation = () => ({ nodes: [], totals: [] });
  /** The same nodes, as the repair loop and the views need them. */
  agentless: AgentlessNodes = NO_AGENTLESS_NODES;
  /** Those that this head measures. */
  links: () => readonly Link[] = () => [];
  /**
   * The latest of each probe of each service, and where that is UNKNOWN also the last that was not, while they are
   * valid. The same array until one of them changes.
   */
  probeResults: () => readonly ProbeResult[] = () => NO_RESULTS;
  /** A metric over this site's queues and links. */
  parameter: (query: ParameterQuery) => Promise<ParameterAnswer> = async () => ({ parts: [], links: [] });
  /** From a cache. Undefined before it is first made, and once it is withdrawn. */
  ownSite: () => SiteModel | undefined = () => undefined;
  /** What other sites' heads say of themselves, from a cache, without those that are withdrawn. */
  otherSites: () => readonly SiteModel[] = () => [];
  /** The directory: this site, then each under `sites:`, with their ads. From a cache. */
  sites: () => readonly KnownSite[] = () => [];
  /** A simulated site has none. */
  broker: JobDesk | undefined;
  rereadSites: (names: readonly string[]) => Promise<void> = async () => {};
  /** Reads again those that had failed. */
  retrySites: () => Promise<void> = async () => {};
}
