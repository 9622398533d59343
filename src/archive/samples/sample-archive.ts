// The archive of samples.

import type { Clock } from "../../base/clock.ts";
import type { Log } from "../../base/log.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import type { Store } from "../../store/store.ts";
import type { Round } from "../round.ts";
import type { SampleAnswer, SampleQuery, SampleReader } from "./sample-query.ts";

export interface SampleArchiveOptions {
  readonly store: Store;
  readonly events: EventWriter;
  readonly clock: Clock;
  readonly log: Log;
}

export class SampleArchive implements SampleReader {
  static async open(_options: SampleArchiveOptions): Promise<SampleArchive> {
    return new SampleArchive();
  }

  /** Never throws. Queries see the round at once. */
  add(_round: Round): void {}

  /** Resolves once every round added so far would survive a crash, or has been given up with an alert. */
  async durable(): Promise<void> {}

  async query(_query: SampleQuery): Promise<SampleAnswer> {
    return { resolution: "raw", stepMs: undefined, series: [] };
  }

  async metricNames(_nodes?: ReadonlySet<string>): Promise<string[]> {
    return [];
  }

  async close(): Promise<void> {}
}
