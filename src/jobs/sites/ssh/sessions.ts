// sshd allows only so many commands at a time on one connection (MaxSessions), and does not say how many.

import type { Clock } from "../../../base/clock.ts";
import { formatDuration } from "../../../base/units.ts";
import { SiteUnreachable } from "../job-site.ts";

/** sshd's default is 10. Two are left for `drover site list` and the like. */
const MOST = 8;
/** Another process may have held the sessions, so a lowered limit is tested again after so long. */
const LOWERED_FOR_MS = 60_000;
/** Less than the broker waits for a call, so that none begins after it was given up. */
const PATIENCE_MS = 120_000;

/** A relay keeps its session as a transfer does, but waits for none: its trunk then carries the other calls. */
export type SessionUse = "call" | "transfer" | "relay";

interface Waiter {
  readonly use: SessionUse;
  start(): void;
}

export class Sessions {
  private open = 0;
  private transfers = 0;
  private lowered: { readonly to: number; readonly at: number } | undefined;
  private readonly waiters = new Set<Waiter>();

  constructor(private readonly clock: Clock) {}

  /** Gives the function that frees the session, which may be called twice. */
  take(use: SessionUse, signal?: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      const stopWaiting = (): void => {
        timer.cancel();
        signal?.removeEventListener("abort", abort);
        this.waiters.delete(waiter);
      };
      const abort = (): void => {
        stopWaiting();
        reject(signal?.reason);
      };
      const timer = this.clock.after(PATIENCE_MS, () => {
        stopWaiting();
        reject(new SiteUnreachable(`every ssh session has been busy for ${formatDuration(PATIENCE_MS)}`));
      });
      const waiter: Waiter = {
        use,
        start: () => {
          stopWaiting();
          resolve(this.occupy(use !== "call"));
        },
      };
      signal?.addEventListener("abort", abort);
      this.waiters.add(waiter);
      this.admit();
    });
  }

  /** Transfers leave one session, or long ones would make the site seem silent. */
  hasRoom(use: SessionUse): boolean {
    return this.open < this.limit && (use !== "transfer" || this.transfers < Math.max(1, this.limit - 1));
  }

  /** sshd has refused one, which has been freed since. */
  lower(): void {
    this.lowered = { to: Math.max(1, Math.min(this.open, this.limit)), at: this.clock.monotonic() };
  }

  private get limit(): number {
    return this.lowered && this.clock.monotonic() - this.lowered.at < LOWERED_FOR_MS ? this.lowered.to : MOST;
  }

  private occupy(isTransfer: boolean): () => void {
    const count = (step: number): void => {
      this.open += step;
      if (isTransfer) this.transfers += step;
    };
    let isHeld = true;
    count(1);
    return () => {
      if (isHeld) count(-1);
      isHeld = false;
      // After a `lower` that follows at once.
      queueMicrotask(() => this.admit());
    };
  }

  private admit(): void {
    for (const waiter of this.waiters) if (this.hasRoom(waiter.use)) waiter.start();
  }
}
