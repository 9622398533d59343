// Publishes matching lines as events `log.REASON`. Beyond a limit they are counted, and summed up in one event.

import type { Clock, Timer } from "../../base/clock.ts";
import { oneLine, plural } from "../../base/text.ts";
import { type MessageType, subtype } from "../../contracts/envelope.ts";
import { EVENT, type Occurrence } from "../../contracts/events.ts";
import type { PluginContext } from "../../plugins/plugin.ts";

export const LOG_EVENT: MessageType<Occurrence> = subtype(EVENT, "log");

const WINDOW_MS = 600_000;
const EVENTS_A_REASON = 10;
const MAX_REASONS = 5000;
const MAX_MESSAGE = 1000;

interface Tally {
  readonly reason: string;
  readonly latest: Occurrence;
  readonly lines: number;
}

export class LogEvents {
  private readonly tallies = new Map<string, Tally>();
  private untallied = 0;
  private window: Timer | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly context: PluginContext,
  ) {}

  /** False if it was only counted. */
  report(reason: string, occurrence: Occurrence): boolean {
    this.window ??= this.clock.after(WINDOW_MS, () => this.sumUp());
    const key = `${occurrence.node ?? ""} ${reason} ${occurrence.severity}`;
    const lines = (this.tallies.get(key)?.lines ?? 0) + 1;
    if (lines === 1 && this.tallies.size >= MAX_REASONS) {
      this.untallied++;
      return false;
    }
    this.tallies.set(key, { reason, latest: occurrence, lines });
    if (lines <= EVENTS_A_REASON) this.publish(reason, occurrence);
    return lines <= EVENTS_A_REASON;
  }

  close(): void {
    this.window?.cancel();
  }

  private sumUp(): void {
    for (const { reason, latest, lines } of this.tallies.values()) {
      if (lines <= EVENTS_A_REASON) continue;
      const message = `${plural(lines - EVENTS_A_REASON, "more such line")}, the last: ${latest.message}`;
      this.publish(reason, { ...latest, message });
    }
    if (this.untallied > 0) {
      const message = `${plural(this.untallied, "matching line")} gave no event: too many kinds came at once`;
      this.publish("lines-lost", { severity: "warning", message });
    }
    this.tallies.clear();
    this.untallied = 0;
    this.window = undefined;
  }

  private publish(reason: string, occurrence: Occurrence): void {
    const message = oneLine(occurrence.message, MAX_MESSAGE);
    this.context.publish(subtype(LOG_EVENT, reason), { ...occurrence, message });
  }
}
