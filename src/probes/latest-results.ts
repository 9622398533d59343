// The latest result of each probe of each service, in memory.

import type { Clock } from "../base/clock.ts";
import type { ProbeName } from "../contracts/probes.ts";
import type { StoredResult } from "./results.ts";

/** One probe of one service. */
export interface Subject {
  readonly site: string;
  readonly host: string;
  readonly probe: ProbeName;
}

export function keyOf({ site, host, probe }: Subject): string {
  return JSON.stringify([site, host, probe]).toLowerCase();
}

export class LatestResults {
  private readonly results = new Map<string, StoredResult>();
  private valid: { readonly results: readonly StoredResult[]; readonly until: number } | undefined;

  constructor(private readonly clock: Clock) {}

  /** False if a newer one is known. */
  take(result: StoredResult): boolean {
    const known = this.of(result);
    const [knownAt, now] = [Date.parse(known?.endedAt ?? ""), this.clock.now()];
    // One from the future was stored before the clock was set back.
    if (knownAt > Date.parse(result.endedAt) && knownAt <= now) return false;
    this.results.set(keyOf(result), result);
    this.valid = undefined;
    return true;
  }

  forget(subject: Subject): void {
    if (this.results.delete(keyOf(subject))) this.valid = undefined;
  }

  /** Valid or not. */
  of(subject: Subject): StoredResult | undefined {
    return this.results.get(keyOf(subject));
  }

  all(): StoredResult[] {
    return [...this.results.values()];
  }

  /** Those that are valid; the same array until one of them changes or runs out. */
  current(): readonly StoredResult[] {
    const now = this.clock.now();
    if (this.valid === undefined || now >= this.valid.until) {
      const results = this.all().filter(({ validUntil }) => Date.parse(validUntil) > now);
      const until = results.reduce((first, { validUntil }) => Math.min(first, Date.parse(validUntil)), Infinity);
      this.valid = { results, until };
    }
    return this.valid.results;
  }
}
