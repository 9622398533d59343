// What a plugin on the stand has published, answered and printed.

import type { Clock } from "../../base/clock.ts";
import type { Log } from "../../base/log.ts";
import { formatDuration } from "../../base/units.ts";
import type { Envelope } from "../../contracts/envelope.ts";

export interface Published {
  /** In simulated time, since the test began. */
  readonly afterMs: number;
  readonly type: string;
  readonly payload: unknown;
}

export interface Happenings {
  readonly published: Published[];
  readonly results: string[];
  readonly failures: string[];
}

const MAX_KEPT = 1000;

export class Journal {
  /** All since the last expectations. */
  recent: Happenings = { published: [], results: [], failures: [] };
  /** The newest of the whole test, for its report. */
  readonly kept = { published: [] as Published[], results: [] as string[], log: [] as string[] };
  readonly log: Log;
  private beganAt = 0;

  constructor(private readonly clock: Clock) {
    const write = (line: string): void => keep(this.kept.log, line);
    this.log = { debug() {}, info: write, warn: write, error: write };
  }

  get elapsedMs(): number {
    return this.clock.monotonic() - this.beganAt;
  }

  begin(): void {
    this.beganAt = this.clock.monotonic();
  }

  published({ type, payload }: Envelope): void {
    const message = { afterMs: this.elapsedMs, type, payload };
    this.recent.published.push(message);
    keep(this.kept.published, message);
  }

  performed(result: string): void {
    this.recent.results.push(result);
    keep(this.kept.results, result);
  }

  failed(cause: string): void {
    this.recent.failures.push(cause);
  }

  turnPage(): void {
    this.recent = { published: [], results: [], failures: [] };
  }
}

export function describePublished({ afterMs, type, payload }: Published): string {
  return `after ${formatDuration(afterMs)}: ${type} ${JSON.stringify(payload)}`;
}

function keep<Item>(list: Item[], item: Item): void {
  if (list.push(item) > MAX_KEPT) list.shift();
}
