// Remote write to one receiver: one request at a time, so that each series stays in order.

import type { Clock } from "../../base/clock.ts";
import { formatDuration } from "../../base/units.ts";
import { matchesWildcard } from "../../base/wildcard.ts";
import type { CheckResult } from "../../contracts/health.ts";
import type { postWrite } from "./post-write.ts";
import type { PromSeries } from "./series.ts";
import type { ReceiverSettings } from "./settings.ts";
import type { WriteCounts } from "./site-state.ts";
import { type Arrival, BATCH_SAMPLES, type Batch, WriteQueue } from "./write-queue.ts";
import { WriteEncoder } from "./write-request.ts";

type Verdict = Pick<CheckResult, "status" | "message">;

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;
const LONGEST_ASKED_PAUSE_MS = 300_000;
const OVERFLOW_WARNING_MS = 60_000;
// One sample from far ahead makes Prometheus refuse all others as too old.
const FURTHEST_AHEAD_MS = 600_000;
const BAD_REQUEST = 400;

export class Receiver {
  private readonly queue = new WriteQueue();
  private encoder: WriteEncoder;
  private wanted = new WeakMap<readonly PromSeries[], readonly PromSeries[]>();
  /** Out of the queue, and not yet settled. */
  private batches: Batch[] = [];
  private sending: Promise<void> | undefined;
  private pauseMs = 0;
  private resumeAt = 0;
  private failing: { readonly since: number; readonly why: string } | undefined;
  private overflowedAt = Number.NEGATIVE_INFINITY;
  private sent = 0;
  private failedRequests = 0;
  private readonly dropped = { overflow: 0, refused: 0, late: 0, clock: 0 };

  constructor(
    public settings: ReceiverSettings,
    private readonly clock: Clock,
    private readonly post: typeof postWrite,
  ) {
    this.encoder = new WriteEncoder(settings.labels);
  }

  /** What waits is kept, and tried at once. */
  reconfigure(settings: ReceiverSettings): void {
    this.settings = settings;
    this.encoder = new WriteEncoder(settings.labels);
    this.wanted = new WeakMap();
    this.resumeAt = 0;
  }

  add(arrival: Arrival): void {
    const now = this.clock.now();
    const chosen = this.choose(arrival);
    if (!(arrival.time >= 0 && arrival.time <= now + FURTHEST_AHEAD_MS)) {
      this.dropped.clock += chosen.series.length;
      return;
    }
    this.queue.add(chosen, now);
    const lost = this.queue.trimTo(this.settings.max_queued);
    this.dropped.overflow += lost;
    if (lost > 0 && !this.failing) this.overflowedAt = this.clock.monotonic();
    if (this.queue.samples >= Math.min(BATCH_SAMPLES, this.settings.max_queued / 2)) void this.send();
  }

  /** Sends what waits, unless a failure has called for a pause. Never rejects. */
  async send(): Promise<void> {
    if (this.clock.monotonic() < this.resumeAt) return;
    this.sending ??= this.sendAll().finally(() => {
      this.sending = undefined;
    });
    await this.sending;
  }

  /** One more try, pause or not. */
  async flush(): Promise<void> {
    await this.sending;
    this.resumeAt = 0;
    await this.send();
  }

  /** Undefined while there is nothing to say yet, either way. */
  verdict(): Verdict | undefined {
    const now = this.clock.monotonic();
    if (this.failing) {
      const { since, why } = this.failing;
      if (now - since < this.settings.alert_after) return undefined;
      return { status: "warning", message: `remote write has failed for ${formatDuration(now - since)}: ${why}` };
    }
    if (now - this.overflowedAt < OVERFLOW_WARNING_MS) {
      return { status: "warning", message: "remote write loses samples, since the receiver takes them too slowly" };
    }
    return this.sent > 0 ? { status: "ok", message: "the receiver takes samples" } : undefined;
  }

  counts(): WriteCounts {
    const { sent, failedRequests, dropped } = this;
    const queued = this.batches.reduce((total, batch) => total + batch.samples, this.queue.samples);
    return { receiver: this.settings.name, queued, sent, failedRequests, dropped: { ...dropped } };
  }

  private choose(arrival: Arrival): Arrival {
    let series = this.wanted.get(arrival.series);
    if (!series) {
      const { metrics, except } = this.settings;
      const isAmong = (patterns: readonly string[], { family }: PromSeries): boolean =>
        patterns.some((pattern) => matchesWildcard(pattern, family.name));
      series = arrival.series.filter((one) => isAmong(metrics, one) && !isAmong(except, one));
      this.wanted.set(arrival.series, series);
    }
    if (series.length === arrival.series.length) return arrival;
    const values: number[] = [];
    for (const [index, one] of arrival.series.entries()) {
      if (one === series[values.length]) values.push(arrival.values[index] as number);
    }
    return { ...arrival, series, values };
  }

  private async sendAll(): Promise<void> {
    for (;;) {
      if (this.batches.length === 0) this.batches = this.queue.take();
      const [batch] = this.batches;
      if (!batch || !(await this.settle(batch))) return;
      this.batches.shift();
    }
  }

  /** False if it has to be sent again. */
  private async settle({ lane, sheets, samples }: Batch): Promise<boolean> {
    const outcome = await this.post(this.settings, this.encoder.encode(sheets));
    if (outcome.kind === "taken") {
      this.sent += samples;
      this.failing = undefined;
      this.pauseMs = 0;
      return true;
    }
    this.failedRequests += 1;
    if (outcome.kind === "refused" && outcome.status === BAD_REQUEST && lane !== "live") {
      this.dropped.late += samples;
      return true;
    }
    const now = this.clock.monotonic();
    this.failing = { since: this.failing?.since ?? now, why: outcome.why };
    if (outcome.kind === "refused") {
      this.dropped.refused += samples;
      return true;
    }
    this.pauseMs = Math.min(Math.max(2 * this.pauseMs, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    this.resumeAt = now + Math.max(this.pauseMs, Math.min(outcome.afterMs ?? 0, LONGEST_ASKED_PAUSE_MS));
    return false;
  }
}
