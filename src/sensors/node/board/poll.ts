// A slow reading that sensors and checks share. It is never taken twice at once.

import type { Clock } from "../../../base/clock.ts";

interface Taken<Result> {
  readonly result: Promise<Result>;
  /** Undefined while it is being taken. */
  endedAt?: number;
}

export class Poll<Result> {
  private latest: Taken<Result> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly take: () => Promise<Result>,
  ) {}

  /** A reader that accepts another's reading up to this age, but never one twice: that would defeat debouncing. */
  reader(maxAgeMs: number): () => Promise<Result> {
    let seen: Taken<Result> | undefined;
    return () => {
      const { latest } = this;
      const usable = latest?.endedAt === undefined || (latest !== seen && this.recent(maxAgeMs) !== undefined);
      seen = latest !== undefined && usable ? latest : this.begin();
      return seen.result;
    };
  }

  /** The latest reading, if it is finished and young enough. Takes none. */
  recent(maxAgeMs: number): Promise<Result> | undefined {
    const endedAt = this.latest?.endedAt;
    return endedAt !== undefined && this.clock.monotonic() - endedAt < maxAgeMs ? this.latest?.result : undefined;
  }

  private begin(): Taken<Result> {
    const taken: Taken<Result> = {
      result: this.take().finally(() => {
        taken.endedAt = this.clock.monotonic();
      }),
    };
    this.latest = taken;
    return taken;
  }
}
