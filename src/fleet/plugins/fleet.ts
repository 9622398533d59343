// What the head sees of its nodes' plugins. It is kept only in memory: a head that starts asks again.

import type { Envelope } from "../../contracts/envelope.ts";
import type { CheckState } from "../../contracts/health.ts";
import type { PluginStatus, Tuning } from "../../contracts/plugins.ts";
import type { Groups } from "./placements.ts";

/** The head counts as a node here, under the name HEAD. */
export interface Fleet {
  names(): readonly string[];
  groups(): Groups;
  intervalMs(): number;
  /** Undefined while its agent is not heard. */
  incarnationOf(node: string): string | undefined;
  /** Its silence has lasted long enough to be announced. */
  isSilent(node: string): boolean;
  checksOf(node: string): readonly CheckState[];
  tuningOf(node: string, plugin: string): Tuning;
}

interface Report {
  readonly incarnation: string;
  readonly sequence: number;
  readonly plugins: readonly PluginStatus[];
}

export class StatusReports {
  private readonly latest = new Map<string, Report>();

  constructor(private readonly fleet: Pick<Fleet, "incarnationOf">) {}

  /** One from a spool counts too, if it is the running agent's latest. */
  take({ sender, incarnation, sequence, payload, replayed }: Envelope<{ plugins: PluginStatus[] }>): void {
    const known = this.latest.get(sender);
    if (known?.incarnation === incarnation && known.sequence > sequence) return;
    if (replayed && this.fleet.incarnationOf(sender) !== incarnation) return;
    this.latest.set(sender, { incarnation, sequence, plugins: payload.plugins });
  }

  /** From the agent that is heard now. */
  current(node: string, plugin: string): PluginStatus | undefined {
    const incarnation = this.latest.get(node)?.incarnation;
    return incarnation === this.fleet.incarnationOf(node) ? this.last(node, plugin) : undefined;
  }

  /** However long ago. */
  last(node: string, plugin: string): PluginStatus | undefined {
    return this.latest.get(node)?.plugins.find(({ name }) => name === plugin);
  }
}
