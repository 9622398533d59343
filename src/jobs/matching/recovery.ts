// A job that matches nothing is matched again up to a minute later. This cuts that wait when a failed probe clears.

import type { Clock, Timer } from "../../base/clock.ts";
import { isJobFailure } from "../../contracts/probe-verdict.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import type { QueueAd } from "../../info/glue/queue-ad.ts";
import type { Placer } from "./placement.ts";

const LOOK_EVERY_MS = 1000;

/** It looks at the sites only while a job may be waiting for one of them. */
export class RecoveryWatch {
  private timer: Timer | undefined;
  private isClosed = false;
  private readonly failuresOf = new WeakMap<readonly QueueAd[], readonly string[]>();

  constructor(
    private readonly clock: Clock,
    private readonly sites: () => readonly KnownSite[],
    private readonly onRecovery: () => void,
  ) {}

  /** The same placer, whose unmatched jobs start the watch. */
  around(placer: Placer): Placer {
    return {
      survey: (wish) => placer.survey(wish),
      explain: (wish) => placer.explain(wish),
      place: async (wish) => {
        const found = await placer.place(wish);
        if ("unmatched" in found && this.timer === undefined && !this.isClosed) this.watch(this.failures());
        return found;
      },
    };
  }

  close(): void {
    this.isClosed = true;
    this.timer?.cancel();
  }

  private watch(failures: ReadonlySet<string>): void {
    if (failures.size === 0) return;
    this.timer = this.clock.after(LOOK_EVERY_MS, () => {
      this.timer = undefined;
      const now = this.failures();
      if ([...failures].every((failure) => now.has(failure))) this.watch(now);
      else this.onRecovery();
    });
  }

  private failures(): Set<string> {
    return new Set(this.sites().flatMap(({ ads }) => this.failuresIn(ads)));
  }

  private failuresIn(ads: readonly QueueAd[]): readonly string[] {
    const named = ({ site, probes = [] }: QueueAd): string[] =>
      probes.filter(isJobFailure).map(({ probe, flavour }) => `${site} ${probe} ${flavour}`);
    const failures = this.failuresOf.get(ads) ?? [...new Set(ads.flatMap(named))];
    this.failuresOf.set(ads, failures);
    return failures;
  }
}
