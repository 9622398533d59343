// Remote write to all receivers of the configuration. Each has its own queue, so one that fails holds up no other.

import { type Clock, withDeadline } from "../../base/clock.ts";
import type { Log } from "../../base/log.ts";
import type { Findings } from "../../contracts/findings.ts";
import type { CheckResult } from "../../contracts/health.ts";
import type { Round } from "../round.ts";
import type { postWrite } from "./post-write.ts";
import { seriesOfReading } from "./reading-names.ts";
import { Receiver } from "./receiver.ts";
import type { PromSeries, Sheet } from "./series.ts";
import type { ReceiverSettings } from "./settings.ts";
import type { WriteCounts } from "./site-state.ts";

export interface RemoteWriteOptions {
  readonly clock: Clock;
  readonly log: Log;
  readonly post: typeof postWrite;
  /** How each receiver fares, as a check of the head. */
  report(findings: Findings): void;
}

/** No sensor has this name. */
const STATE_GROUP = "";
const LAST_FLUSH_MS = 5000;
const VERDICT_SLACK_MS = 120_000;

export class RemoteWrite {
  private receivers: readonly Receiver[] = [];
  private readonly seriesOfNames = new WeakMap<readonly string[], readonly PromSeries[]>();

  constructor(private readonly options: RemoteWriteOptions) {}

  /** A receiver is known by its name. One that is gone takes what waited for it along. */
  configure(all: readonly ReceiverSettings[]): void {
    const { clock, post } = this.options;
    const before = this.receivers;
    this.receivers = all.map((settings) => {
      const receiver = before.find((old) => old.settings.name === settings.name);
      receiver?.reconfigure(settings);
      return receiver ?? new Receiver(settings, clock, post);
    });
    for (const { settings } of before.filter((old) => !this.receivers.includes(old))) {
      this.report(settings, { status: "ok", message: "it is no longer configured" }, 1);
    }
  }

  addRound({ node, group, time, names, values, replayed, partial }: Round): void {
    if (this.receivers.length === 0) return;
    const series = this.seriesOfNames.get(names) ?? names.map(seriesOfReading);
    this.seriesOfNames.set(names, series);
    const arrival = { node, group, time: Math.floor(time), series, values: Array.from(values), replayed, partial };
    for (const receiver of this.receivers) receiver.add(arrival);
  }

  /** `sheets` is not read unless there is a receiver. */
  addState(sheets: Iterable<Sheet>, time: number): void {
    if (this.receivers.length === 0) return;
    for (const { node, series, values } of sheets) {
      const arrival = { node, group: STATE_GROUP, time, series, values, replayed: false };
      for (const receiver of this.receivers) receiver.add(arrival);
    }
  }

  /** To be called about once a second. */
  step(): void {
    for (const receiver of this.receivers) {
      void receiver.send();
      const verdict = receiver.verdict();
      // It must stand through the silence between a first failure and the warning.
      if (verdict) this.report(receiver.settings, verdict, receiver.settings.alert_after + VERDICT_SLACK_MS);
    }
  }

  counts(): WriteCounts[] {
    return this.receivers.map((receiver) => receiver.counts());
  }

  async close(): Promise<void> {
    const { clock, log } = this.options;
    const flushed = Promise.all(this.receivers.map((receiver) => receiver.flush()));
    await withDeadline(clock, LAST_FLUSH_MS, flushed).catch(() => {});
    for (const { receiver, queued } of this.counts()) {
      if (queued > 0) log.warn(`remote write: ${queued} samples were not sent to ${receiver}`);
    }
    this.receivers = [];
  }

  private report({ name }: ReceiverSettings, verdict: Omit<CheckResult, "id">, validMs: number): void {
    this.options.report({
      results: [{ id: `remote-write:${name}`, ...verdict }],
      validMs,
      failAfter: 1,
      clearAfter: 1,
    });
  }
}
