// What the archive refuses or cannot read. All is counted; little is told, so that a flood cannot fill the events.

import type { Clock } from "../../base/clock.ts";
import { formatDuration } from "../../base/units.ts";
import { HEAD } from "../../contracts/envelope.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import { MAX_METRICS, MAX_METRICS_A_NODE, MAX_NODES } from "./catalogue.ts";
import { DamagedError } from "./format/bytes.ts";
import type { JournalledRound } from "./format/journal-entries.ts";
import { MAX_SERIES_A_NODE } from "./open-window.ts";
import { DAY_MS, HOUR_MS } from "./tiers.ts";

export const MOST_AHEAD_MS = HOUR_MS;
export const MOST_BEHIND_MS = 400 * DAY_MS;
const MOST_EVENTS_A_DAY = 20;

const REASONS = {
  ahead: `their time is more than ${formatDuration(MOST_AHEAD_MS)} ahead of the head's clock`,
  behind: `their time is more than ${formatDuration(MOST_BEHIND_MS)} behind the head's clock`,
  nodes: `the archive already has ${MAX_NODES} nodes`,
  metrics: `a node may have ${MAX_METRICS_A_NODE} metrics, and a site ${MAX_METRICS}; see archive.exclude`,
  series: `a node may have ${MAX_SERIES_A_NODE} series at a time; see archive.exclude`,
};
export type Refusal = keyof typeof REASONS;

export class Complaints {
  /** Samples since the start, by the reason. */
  readonly refused: Record<Refusal, number> = { ahead: 0, behind: 0, nodes: 0, metrics: 0, series: 0 };
  private readonly told = { "archive.refused": new Set<string>(), "archive.damaged": new Set<string>() };
  private toldSince = 0;

  constructor(
    private readonly events: EventWriter,
    private readonly clock: Clock,
  ) {}

  refuse({ node, group, names }: JournalledRound, refusal: Refusal): void {
    this.refused[refusal] += names.length;
    const message = `samples of ${group} are not archived: ${REASONS[refusal]}`;
    this.tell("archive.refused", `${refusal} ${node}`, { message, node: node === HEAD ? undefined : node });
  }

  /** Undefined if what `read` reads is damaged. */
  unlessDamaged<T>(read: () => T, describe: () => string): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof DamagedError)) throw error;
      const message = `${describe()} is damaged and left out: ${error.message}`;
      this.tell("archive.damaged", message, { message });
      return undefined;
    }
  }

  private tell(type: keyof typeof this.told, key: string, event: Pick<NewEvent, "message" | "node">): void {
    if (this.clock.monotonic() - this.toldSince >= DAY_MS) {
      this.toldSince = this.clock.monotonic();
      for (const keys of Object.values(this.told)) keys.clear();
    }
    const told = this.told[type];
    if (told.has(key) || told.size >= MOST_EVENTS_A_DAY) return;
    told.add(key);
    this.events.record({ type, severity: "warning", ...event });
  }
}
