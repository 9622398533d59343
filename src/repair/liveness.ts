// Tells a dead agent from a dead node, and both from a head that is itself cut off.

import type { Clock } from "../base/clock.ts";
import { formatDuration } from "../base/units.ts";
import type { BatchNode } from "../contracts/batch.ts";
import type { EventWriter } from "../store/event-writer.ts";
import type { Life } from "./plan.ts";

export interface LivenessOptions {
  readonly names: () => Iterable<string>;
  /** On the monotonic clock. Undefined while the agent is silent. */
  readonly heardAt: (node: string) => number | undefined;
  /** It has had the time to find a head that has just started, and has not. */
  readonly isOverdue: (node: string) => boolean;
  /** Drover has switched it off, or is booting it. */
  readonly isMeantToBeOff: (node: string) => boolean;
  readonly lastNodes: () => ReadonlyMap<string, BatchNode> | undefined;
  readonly busConnected: () => boolean;
  readonly afterMs: () => number;
  readonly changed: () => void;
  readonly events: EventWriter;
  readonly clock: Clock;
}

interface Census {
  heard: number;
  silent: number;
  /** Silent, and neither drained nor found dead earlier. */
  missing: number;
  overdue: number;
}

// A bus that is restarted is back within this time.
const BUS_PATIENCE_MS = 15_000;

export class Liveness {
  /** Since when a node's silence has had no excuse. */
  private readonly silentSince = new Map<string, number>();
  /** When the batch system last heard a node whose agent was silent. */
  private readonly batchHeardAt = new Map<string, number>();
  private readonly announced = new Map<string, "agent-dead" | "dead">();
  private busSeenAt: number;
  /** Holds at once. It is announced only when it has lasted. */
  private doubt: string | undefined;
  private cutOff: string | undefined;

  constructor(private readonly options: LivenessOptions) {
    this.busSeenAt = options.clock.monotonic();
  }

  whyCutOff(): string | undefined {
    return this.cutOff;
  }

  /** `node` is the batch system's word on it, which decides between the two deaths. */
  lifeOf(name: string, node = this.options.lastNodes()?.get(name)): Life {
    const { heardAt, isOverdue, afterMs, clock } = this.options;
    if (heardAt(name) !== undefined) return "heard";
    if (!node || this.doubt !== undefined || !isOverdue(name) || this.isExcused(name, node)) return "unclear";
    const now = clock.monotonic();
    if (now - (this.silentSince.get(name) ?? now) < afterMs()) return "unclear";
    if (node.responding) return "agent-dead";
    // One lost ping marks a node as not responding, and so does every resume. One that is down has had its time.
    const unheardMs = now - (this.batchHeardAt.get(name) ?? -Infinity);
    return node.down || unheardMs >= afterMs() ? "dead" : "unclear";
  }

  /** To be called about once a second. */
  look(): void {
    const { names, heardAt, lastNodes, isOverdue, busConnected, clock } = this.options;
    const now = clock.monotonic();
    const nodes = lastNodes();
    const census: Census = { heard: 0, silent: 0, missing: 0, overdue: 0 };
    const silent: string[] = [];
    for (const name of names()) {
      const lastHeard = heardAt(name);
      const node = nodes?.get(name);
      if (lastHeard === undefined && node?.responding) this.batchHeardAt.set(name, now);
      if (lastHeard !== undefined) {
        census.heard += 1;
        this.announced.delete(name);
        this.silentSince.set(name, lastHeard);
      } else if (this.isExcused(name, node)) {
        this.silentSince.set(name, now);
      } else {
        silent.push(name);
        census.silent += 1;
        if (node?.drain || this.announced.has(name)) continue;
        census.missing += 1;
        if (isOverdue(name)) census.overdue += 1;
      }
    }
    if (busConnected()) this.busSeenAt = now;
    this.doubt = busConnected() ? whyDoubt(census) : "the bus is down";
    const { heard, missing, overdue } = census;
    // One that is not overdue may be about to report, as all are just after the head's start.
    const certain = { heard: heard + missing - overdue, silent: overdue, missing: overdue, overdue };
    const lasted = busConnected() ? whyDoubt(certain) : undefined;
    this.announceCutOff(now - this.busSeenAt >= BUS_PATIENCE_MS ? this.doubt : lasted);
    for (const name of silent) {
      if (this.doubt !== undefined || !this.silentSince.has(name)) this.silentSince.set(name, now);
      else this.announceDeath(name);
    }
  }

  private isExcused(name: string, node: BatchNode | undefined): boolean {
    return node?.powerSaved || node?.rebooting || this.options.isMeantToBeOff(name);
  }

  private announceCutOff(why: string | undefined): void {
    const { events, changed } = this.options;
    const wasCutOff = this.cutOff !== undefined;
    if (why !== undefined) this.cutOff = why;
    else if (this.doubt === undefined) this.cutOff = undefined;
    if (wasCutOff === (this.cutOff !== undefined)) return;
    if (wasCutOff) {
      events.record({ type: "head.reconnected", severity: "info", message: "the head hears the site again" });
    } else {
      const message = `${why}. The head may be the one that is cut off, so no node counts as dead`;
      events.record({ type: "head.cut-off", severity: "critical", message });
    }
    changed();
  }

  private announceDeath(node: string): void {
    const { events, changed, afterMs } = this.options;
    const life = this.lifeOf(node);
    if (life === "heard" || life === "unclear" || this.announced.get(node) === life) return;
    this.announced.set(node, life);
    const silence = `its agent has been silent for ${formatDuration(afterMs())}`;
    if (life === "dead") {
      const message = `the node is dead: ${silence}, and the batch system does not hear it either`;
      events.record({ type: "node.dead", severity: "critical", node, message });
    } else {
      const message = `${silence}, but the batch system still hears the node`;
      events.record({ type: "agent.dead", severity: "warning", node, message });
    }
    changed();
  }
}

function whyDoubt({ heard, silent, missing }: Census): string | undefined {
  if (heard === 0 && silent > 0) return "no agent is heard";
  return missing >= 2 && missing > heard ? `${missing} of ${missing + heard} agents have fallen silent` : undefined;
}
