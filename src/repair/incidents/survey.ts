// Looks over the head's nodes for signs of trouble, and knows which nodes each cause can reach.

import type { BatchNode, BatchSwitch } from "../../contracts/batch.ts";
import type { CheckState } from "../../contracts/health.ts";
import { isClaimed, type Plan } from "../plan.ts";
import type { Layout, Place } from "./diagnose.ts";
import { type CheckSource, FileSystems, type NodeFacts } from "./file-systems.ts";
import type { Cause } from "./incident.ts";
import { Places } from "./places.ts";
import type { TopologySettings } from "./settings.ts";
import { checkComplaint, SILENCE, type Sign } from "./symptoms.ts";

/** The last that is known of a node, however long ago it was heard. */
interface KnownNode {
  readonly checks: readonly CheckState[];
  readonly facts: NodeFacts;
  /** Its silence has been announced. */
  readonly silent: boolean;
}

export interface SurveySources {
  readonly roster: {
    names(): Iterable<string>;
    record(node: string): KnownNode | undefined;
    contact(node: string): object | undefined;
  };
  outsideChecks(node: string): readonly CheckState[];
  checkSource(id: string): CheckSource | undefined;
  batchNode(node: string): BatchNode | undefined;
  planOf(node: string): Plan;
}

export class Survey implements Layout {
  private readonly fileSystems = new FileSystems();
  private readonly reaches = new Map<string, ReadonlySet<string>>();
  private places = new Places(undefined, []);

  constructor(private readonly sources: SurveySources) {}

  setPlaces(topology: TopologySettings | undefined, fromBatch: readonly BatchSwitch[]): void {
    this.places = new Places(topology, fromBatch);
  }

  signs(): Sign[] {
    const { roster, outsideChecks } = this.sources;
    this.reaches.clear();
    const known = this.knownNodes();
    for (const [, { facts }] of known) this.fileSystems.mountsOf(facts);
    const signs: Sign[] = [];
    for (const [node, { checks, facts, silent }] of known) {
      if (!roster.contact(node)) {
        const expected = this.isMeantToBeSilent(node);
        signs.push({ node, check: undefined, complaint: SILENCE, message: "", confirmed: silent, expected });
      }
      for (const list of [checks, outsideChecks(node)]) {
        for (const check of list) {
          const sign = check.status === "ok" && check.latest === "ok" ? undefined : this.signOf(node, check, facts);
          if (sign) signs.push(sign);
        }
      }
    }
    return signs;
  }

  placesOf(node: string): readonly Place[] {
    return this.places.of(node);
  }

  reachOf(cause: Cause): ReadonlySet<string> {
    if (cause.kind === "rack" || cause.kind === "switch") return this.places.nodesIn(cause);
    const key = `${cause.kind} ${cause.name}`;
    let reach = this.reaches.get(key);
    if (!reach) {
      const reached = this.knownNodes().filter(([node, known]) => this.canReach(cause, node, known));
      reach = new Set(reached.map(([node]) => node));
      // An automounted file system, or a finding from outside, shows on no healthy node.
      if (reach.size === 0) reach = new Set(this.sources.roster.names());
      this.reaches.set(key, reach);
    }
    return reach;
  }

  private canReach({ kind, name }: Cause, node: string, { checks, facts }: KnownNode): boolean {
    if (kind === "filesystem") return this.fileSystems.isClient(facts, name);
    if (kind === "check") return checks.some(({ id }) => id === name);
    return !this.sources.batchNode(node)?.powerSaved;
  }

  private knownNodes(): [string, KnownNode][] {
    const { roster } = this.sources;
    const known: [string, KnownNode][] = [];
    for (const node of roster.names()) {
      const record = roster.record(node);
      if (record) known.push([node, record]);
    }
    return known;
  }

  private signOf(node: string, { id, status, latest, message }: CheckState, facts: NodeFacts): Sign | undefined {
    const shared = this.fileSystems.complaintOf(this.sources.checkSource(id), message, facts);
    // The default checks of NFS and Lustre only warn.
    const isBad = (result: string): boolean => result === "critical" || (result === "warning" && shared !== undefined);
    if (!isBad(status) && !isBad(latest)) return undefined;
    return { node, check: id, complaint: shared ?? checkComplaint(id), message, confirmed: isBad(status) };
  }

  private isMeantToBeSilent(name: string): boolean {
    const node = this.sources.batchNode(name);
    const plan = this.sources.planOf(name);
    if (node?.powerSaved || node?.rebooting) return true;
    return isClaimed(plan) ? plan.ordered === true || plan.leaving !== undefined : node?.drain === true;
  }
}
