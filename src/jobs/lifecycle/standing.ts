// Whether a site swallows one owner's jobs. It is kept by owner, so that nobody's jobs can close a site to others.

import type { Clock } from "../../base/clock.ts";
import { formatDuration } from "../../base/units.ts";
import type { BrokerSettings } from "../settings.ts";
import type { Verdict } from "./job.ts";

const MOST_DOUBLINGS = 4;

export class Standing {
  /** Since the last success. One job counts once however often it fails, and so does one node whatever it takes along. */
  private readonly failures = new Set<string>();
  private timesPutAside = 0;
  private aside: { readonly until: number; readonly why: string } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly settings: () => BrokerSettings,
  ) {}

  get whyAside(): string | undefined {
    return this.aside && this.clock.monotonic() < this.aside.until ? this.aside.why : undefined;
  }

  /** True if this has put the site aside. When that time is over, one more failure does so again, for twice as long. */
  hear(jobId: string, { outcome, blamesSite, failedHosts, reason }: Verdict): boolean {
    if (this.whyAside !== undefined) return false;
    if (outcome === "exited") this.forget();
    if (!blamesSite) return false;
    this.failures.add(failedHosts ?? jobId);
    const { put_aside_after, put_aside_for } = this.settings();
    if (this.failures.size < put_aside_after) return false;
    const ms = put_aside_for * 2 ** Math.min(this.timesPutAside++, MOST_DOUBLINGS);
    this.aside = {
      until: this.clock.monotonic() + ms,
      why: `put aside for ${formatDuration(ms)}, since job after job failed there (${reason})`,
    };
    return true;
  }

  forget(): void {
    this.failures.clear();
    this.timesPutAside = 0;
    this.aside = undefined;
  }
}
