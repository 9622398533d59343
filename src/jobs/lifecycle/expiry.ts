// Whether a job that matches nothing has had its chance. It has had none while the broker slept or lacked a login.

import type { Clock } from "../../base/clock.ts";
import { Naps } from "../../base/naps.ts";
import { saysLoginNeeded } from "../../contracts/ssh-address.ts";
import { expiryOf, waitingSince } from "./decide.ts";
import type { Job } from "./job.ts";

/** After the broker has started or woken, the sites have this long to be read. */
const WARM_UP_MS = 60_000;

export class Expiry {
  private readonly naps: Naps;
  private readonly startedAt: number;
  private readonly warmAt: number;

  constructor(private readonly clock: Clock) {
    this.naps = new Naps(clock);
    this.startedAt = clock.now();
    this.warmAt = clock.monotonic() + WARM_UP_MS;
  }

  /** `reason` is why it matches nothing now. */
  isDue(job: Job, reason: string): boolean {
    const now = this.clock.now();
    if (now < expiryOf(job)) return false;
    if (job.submittedAt < this.startedAt && this.clock.monotonic() < this.warmAt) return false;
    if (this.naps.sleptSince(now - WARM_UP_MS) > 0) return false;
    // A time that the user has named holds.
    if (job.expiresAt !== null) return true;
    const slept = this.naps.sleptSince(waitingSince(job));
    return now - slept >= expiryOf(job) && !saysLoginNeeded(reason);
  }

  close(): void {
    this.naps.close();
  }
}
