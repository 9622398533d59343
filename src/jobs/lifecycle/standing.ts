// Whether a site swallows one owner's jobs. It is kept by owner, so that nobody's jobs can close a site to others.

import type { Clock } from "../../base/clock.ts";
import { formatDuration } from "../../base/units.ts";
import type { BrokerSettings } from "../settings.ts";
import type { Verdict } from "./job.ts";

const MOST_DOUBLINGS = 4;

export class Standing {
  private failuresInARow = 0;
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
  hear({ outcome, blamesSite, reason }: Verdict): boolean {
    if (outcome === "exited") {
      this.failuresInARow = 0;
      if (this.whyAside === undefined) this.timesPutAside = 0;
    }
    if (!blamesSite) return false;
    this.failuresInARow += 1;
    const { put_aside_after, put_aside_for } = this.settings();
    if (this.failuresInARow < put_aside_after || this.whyAside !== undefined) return false;
    const ms = put_aside_for * 2 ** Math.min(this.timesPutAside++, MOST_DOUBLINGS);
    this.aside = {
      until: this.clock.monotonic() + ms,
      why: `put aside for ${formatDuration(ms)}, since ${this.failuresInARow} attempts in a row failed there (${reason})`,
    };
    return true;
  }
}
