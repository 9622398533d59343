// The nodes that are known through other monitors: which source speaks for each, and whether it is heard.

import type { Clock } from "../../../base/clock.ts";
import type { NewEvent } from "../../../contracts/events.ts";
import { groupSamples, type SampleGroup, settleSamples } from "./sample-groups.ts";
import type { Source, SourceHost } from "./source-report.ts";

export interface SourcedNode {
  readonly name: string;
  source: Source;
  /** The last good data. */
  host: SourceHost;
  groups: readonly SampleGroup[];
  /** When it was last heard, in milliseconds since 1970. */
  lastSeen: number | undefined;
  /** Readings of its source in a row that had no news of it, and why the last had none. */
  misses: number;
  why: string;
  /** Since when its source has not listed it, on the monotonic clock. */
  absentSince?: number;
  /** Its loss has been announced. */
  announced: boolean;
}

export interface SourcedNodesOptions {
  readonly clock: Clock;
  readonly hasAgent: (node: string) => boolean;
  /** It is meant to be off. */
  readonly isAsleep: (node: string) => boolean;
  readonly record: (event: NewEvent) => void;
  /** Its source has told of it; `node.groups` say what is new. */
  readonly taken: (node: SourcedNode) => void;
  readonly dropped: (node: string, why: string) => void;
}

// As many rounds as an agent may miss.
export const LOST_AFTER_MISSES = 3;
const KEPT_ABSENT_MS = 3_600_000;

/** Undefined while it is heard. */
export function troubleOf({ misses, why }: SourcedNode): string | undefined {
  return misses >= LOST_AFTER_MISSES ? why : undefined;
}

export class SourcedNodes {
  private readonly nodes = new Map<string, SourcedNode>();

  constructor(private readonly options: SourcedNodesOptions) {}

  get(name: string): SourcedNode | undefined {
    return this.options.hasAgent(name) ? undefined : this.nodes.get(name);
  }

  all(): SourcedNode[] {
    return [...this.nodes.values()].filter(({ name }) => !this.options.hasAgent(name));
  }

  /** Drops the nodes that have got an agent, or whose source is no longer among `sources`. */
  sweep(sources: readonly Source[]): void {
    const names = new Set(sources.map(({ name }) => name));
    for (const { name, source } of this.nodes.values()) {
      if (this.options.hasAgent(name)) this.drop(name, "its agent has taken over");
      else if (!names.has(source.name)) this.drop(name, "its source is no longer configured");
    }
  }

  take(source: Source, hosts: ReadonlyMap<string, SourceHost>): void {
    const now = this.options.clock.monotonic();
    // A source that hears nobody raises one alert of its own.
    const hearsSome = [...hosts.values()].some(({ lost }) => lost === undefined);
    for (const [name, host] of hosts) {
      if (!this.options.hasAgent(name)) this.takeHost(source, name, host, hearsSome);
    }
    for (const node of this.nodesOf(source).filter(({ name }) => !hosts.has(name))) {
      node.absentSince ??= now;
      const why = "its source no longer lists it";
      // After a reload it has most likely been renamed or left out.
      if (node.source !== source || now - node.absentSince > KEPT_ABSENT_MS) this.drop(node.name, why);
      else this.miss(node, why, hearsSome);
    }
  }

  takeFailure(source: Source, cause: string): void {
    for (const node of this.nodesOf(source)) this.miss(node, `its source cannot be read: ${cause}`, false);
  }

  private takeHost(source: Source, name: string, host: SourceHost, mayAnnounce: boolean): void {
    const known = this.nodes.get(name);
    const isAnothers = known !== undefined && known.source.name !== source.name;
    if (isAnothers && (troubleOf(known) === undefined || host.lost !== undefined)) return;
    const lastSeen = host.reportedAt || undefined;
    const node = known ?? { name, source, host, groups: [], lastSeen, misses: 0, why: "", announced: false };
    this.nodes.set(name, Object.assign(node, { source, absentSince: undefined }));
    if (host.lost !== undefined && known) {
      this.miss(node, host.lost, mayAnnounce);
      return;
    }

    const before = known?.host.samples ?? new Map();
    node.host = { ...host, samples: settleSamples(before, host.samples, source.waverMs) };
    node.groups = groupSamples(before, node.host.samples);
    if (host.lost === undefined) this.hear(node);
    else Object.assign(node, { misses: LOST_AFTER_MISSES, why: host.lost });
    this.options.taken(node);
  }

  private hear(node: SourcedNode): void {
    if (node.announced) {
      const message = `${node.source.description} hears it again`;
      this.options.record({ type: "source.returned", severity: "info", node: node.name, message });
    }
    Object.assign(node, { misses: 0, announced: false, lastSeen: this.options.clock.now() });
  }

  private miss(node: SourcedNode, why: string, mayAnnounce: boolean): void {
    node.why = why;
    node.misses += 1;
    if (node.misses !== LOST_AFTER_MISSES || !mayAnnounce || this.options.isAsleep(node.name)) return;
    node.announced = true;
    const message = `its health is unknown: ${why}`;
    this.options.record({ type: "source.lost", severity: "warning", node: node.name, message });
  }

  private nodesOf({ name }: Source): SourcedNode[] {
    return [...this.nodes.values()].filter(({ source }) => source.name === name);
  }

  private drop(name: string, why: string): void {
    this.nodes.delete(name);
    this.options.dropped(name, why);
  }
}
