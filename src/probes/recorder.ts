// Takes each result, from the schedule or from outside: stores it, and tells the rest of the head.

import { createHash } from "node:crypto";
import type { RecentReadings } from "../archive/recent-readings.ts";
import type { Round } from "../archive/round.ts";
import type { Clock, Timer } from "../base/clock.ts";
import { HEAD } from "../contracts/envelope.ts";
import type { Findings } from "../contracts/findings.ts";
import type { CheckStatus } from "../contracts/health.ts";
import { boundResult, type ProbeName, type ProbeResult, type ProbeStatus } from "../contracts/probes.ts";
import { METRIC } from "../contracts/readings.ts";
import type { Store } from "../store/store.ts";
import { LatestResults, type Subject } from "./latest-results.ts";
import { READINGS_GROUP, readingsOf, roundOf } from "./result-readings.ts";
import { ProbeResults, type StoredResult } from "./results.ts";
import { isUnreachable } from "./schedule/outcomes.ts";
import { defaultProbeSettings, type ProbeSettings, type ProbeTiming } from "./settings.ts";

export interface RecorderOptions {
  readonly store: Store;
  readonly clock: Clock;
  readonly readings: Pick<RecentReadings, "take">;
  /** The head's own findings, from which events and notifications come. */
  readonly outside: {
    take(findings: Findings): void;
    withdraw(subject: string, id: string, why: string): void;
  };
  settings(): ProbeSettings;
  publish(result: StoredResult): void;
}

const GATHER_READINGS_MS = 500;
/** Readings that are not repeated count as silent, and those of a result that has run out must go. */
const REPEAT_READINGS_MS = 60_000;
const LONGEST_FINDING_ID = 128;
const HASH_LENGTH = 12;
const CHECK_STATUS: Readonly<Record<ProbeStatus, CheckStatus>> = {
  OK: "ok",
  WARNING: "warning",
  CRITICAL: "critical",
  UNKNOWN: "unknown",
};

export class Recorder {
  readonly latest: LatestResults;
  /** The latest that are not UNKNOWN. */
  readonly conclusive: LatestResults;
  private joined: { readonly from: readonly unknown[]; readonly results: readonly StoredResult[] } | undefined;
  private readonly rounds: Round[] = [];
  private readingsTimer: Timer | undefined;

  private constructor(private readonly options: RecorderOptions) {
    this.latest = new LatestResults(options.clock);
    this.conclusive = new LatestResults(options.clock);
  }

  static async load(options: RecorderOptions): Promise<Recorder> {
    const recorder = new Recorder(options);
    const stored = new ProbeResults(options.store);
    for (const result of await stored.latest()) recorder.latest.take(result);
    for (const result of await stored.latest(["OK", "WARNING", "CRITICAL"])) recorder.conclusive.take(result);
    return recorder;
  }

  /** For the ads: the valid ones, with those that only UNKNOWN has followed. The same array until one changes. */
  standing(): readonly StoredResult[] {
    const [latest, conclusive] = [this.latest.current(), this.conclusive.current()];
    if (this.joined?.from[0] !== latest || this.joined.from[1] !== conclusive) {
      const earlier = conclusive.filter((result) => this.latest.of(result)?.status === "UNKNOWN");
      this.joined = { from: [latest, conclusive], results: [...latest, ...earlier] };
    }
    return this.joined.results;
  }

  /** After a restart, findings and readings stand as they did. */
  restore(): void {
    for (const result of this.latest.current()) this.raiseFinding(result);
    if (this.latest.current().length > 0) this.giveReadings();
  }

  /** `change` is made in the same commit. A result that comes twice counts once, and an older one only as history. */
  async record(found: ProbeResult, change?: (transaction: Store) => Promise<void>): Promise<StoredResult> {
    const { every, timeout } = this.timingOf(found.probe);
    // Until the next should have ended, with half a period to spare.
    const validUntil = new Date(Date.parse(found.endedAt) + 1.5 * every + timeout).toISOString();
    const result = { ...boundResult(found), validUntil };
    const isNew = await this.options.store.transaction().execute(async (transaction) => {
      await change?.(transaction);
      return await new ProbeResults(transaction).add(result);
    });
    if (isNew && result.status !== "UNKNOWN") this.conclusive.take(result);
    if (isNew && this.latest.take(result)) {
      this.raiseFinding(result);
      if (!isUnreachable(result)) this.addRound(roundOf(result, every));
      this.options.publish(result);
    }
    return result;
  }

  /** Its history stays. */
  forget(subject: Subject, why: string): void {
    this.latest.forget(subject);
    this.conclusive.forget(subject);
    this.options.outside.withdraw(HEAD, findingId(subject), why);
  }

  close(): void {
    if (this.rounds.length > 0) this.giveReadings();
    this.readingsTimer?.cancel();
  }

  /** Each message has the figures of all services, so results that come together share one. */
  private addRound(round: Round): void {
    if (this.rounds.push(round) > 1) return;
    this.readingsTimer?.cancel();
    this.readingsTimer = this.options.clock.after(GATHER_READINGS_MS, () => this.giveReadings());
  }

  private giveReadings(): void {
    const { readings, clock } = this.options;
    const [results, news] = [this.latest.current(), this.rounds.splice(0)];
    // As a replayed message, one that only repeats is not for those who listen for the present.
    const message = { sender: HEAD, time: clock.now(), replayed: news.length === 0 };
    readings.take({ ...message, type: `${METRIC.name}.${READINGS_GROUP}`, payload: readingsOf(results) }, news);
    this.readingsTimer?.cancel();
    if (results.length > 0) this.readingsTimer = clock.after(REPEAT_READINGS_MS, () => this.giveReadings());
  }

  private raiseFinding(result: StoredResult): void {
    const { outside, clock } = this.options;
    const id = findingId(result);
    const validMs = Date.parse(result.validUntil) - clock.now();
    if (validMs <= 0) return;
    // A grid's registry lists hundreds that the broker cannot reach, and nobody is to be woken for them.
    if (isUnreachable(result)) {
      outside.withdraw(HEAD, id, result.summary);
      return;
    }
    const results = [{ id, status: CHECK_STATUS[result.status], message: result.summary }];
    outside.take({ results, validMs, failAfter: 1, clearAfter: 1 });
  }

  /** Results of a probe that is off are handed in, presumably at the usual pace. */
  private timingOf(probe: ProbeName): ProbeTiming {
    const timing = this.options.settings()[probe];
    return Number.isFinite(timing.every) ? timing : { ...timing, every: defaultProbeSettings()[probe].every };
  }
}

/** Such as `probe:alpha:simple`. Notifications keep those of one site together. */
function findingId({ site, host, probe }: Subject): string {
  const id = ["probe", site, host, probe].filter((part) => part !== "").join(":");
  if (id.length <= LONGEST_FINDING_ID) return id;
  const hash = createHash("sha256").update(id).digest("hex").slice(0, HASH_LENGTH);
  return id.slice(0, LONGEST_FINDING_ID - HASH_LENGTH) + hash;
}
