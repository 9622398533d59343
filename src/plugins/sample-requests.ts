// Requests for samples out of turn, from plugins and operators. However many come, the rate and the time are bounded.

import type { Clock } from "../base/clock.ts";
import { formatDuration } from "../base/units.ts";
import { FASTEST_REQUEST_MS, LONGEST_REQUEST_MS } from "../contracts/impact.ts";
import type { SampleRequest } from "../contracts/plugins.ts";

export interface Sampler {
  readonly clock: Clock;
  pause(ms: number): Promise<void>;
  /** Rejects if the sample fails. */
  sample(name: string): Promise<void>;
  /** Gives the pace that it then has. */
  hasten(name: string, asker: string, everyMs: number, forMs: number): number;
}

const USUAL_FOR_MS = 300_000;

export class SampleRequests {
  private readonly lastAt = new Map<string, number>();
  private readonly waiting = new Map<string, Promise<void>>();

  constructor(private readonly sampler: Sampler) {}

  /** Says what was done. */
  async take(request: SampleRequest, asker: string): Promise<string> {
    const { sensor, every, for: seconds } = request;
    if (every === undefined && seconds === undefined) {
      await this.once(sensor);
      return "sampled";
    }
    const everyMs = Math.max(Math.round((every ?? 0) * 1000), FASTEST_REQUEST_MS);
    const forMs = Math.min(seconds === undefined ? USUAL_FOR_MS : seconds * 1000, LONGEST_REQUEST_MS);
    const paceMs = this.sampler.hasten(sensor, asker, everyMs, forMs);
    if (paceMs < everyMs) return `it is already sampled every ${formatDuration(paceMs)}`;
    return `sampled every ${formatDuration(everyMs)} for ${formatDuration(forMs)}`;
  }

  /** Requests that come too soon share the next sample. None is taken within the call that asked, which could loop. */
  private once(name: string): Promise<void> {
    const shared = this.waiting.get(name);
    if (shared) return shared;
    const { clock } = this.sampler;
    const waitMs = (this.lastAt.get(name) ?? Number.NEGATIVE_INFINITY) + FASTEST_REQUEST_MS - clock.monotonic();
    const sampled = (waitMs > 0 ? this.sampler.pause(waitMs) : Promise.resolve()).then(() => {
      this.waiting.delete(name);
      this.lastAt.set(name, clock.monotonic());
      return this.sampler.sample(name);
    });
    this.waiting.set(name, sampled);
    return sampled;
  }
}
