// What the heads have measured of the links within a set of sites.

import type { Link } from "../../contracts/links.ts";

/** A job is as slow as its worst link. Null where one of them has no such figure. */
export interface SetNetwork {
  readonly bytesPerSecond: number | null;
  readonly rttSeconds: number | null;
  readonly hasFailedLink: boolean;
}

const UNMEASURED: SetNetwork = { bytesPerSecond: null, rttSeconds: null, hasFailedLink: false };

export class Network {
  /** By the two names in lower case, either first. */
  private readonly pairs = new Map<string, Map<string, SetNetwork>>();

  constructor(links: readonly Link[]) {
    for (const { from, to, state, bytesPerSecond, rttSeconds } of links) {
      const known = this.between(from, to);
      const both = {
        bytesPerSecond: pick(Math.min, [known.bytesPerSecond, bytesPerSecond?.forecast]),
        rttSeconds: pick(Math.max, [known.rttSeconds, rttSeconds?.forecast]),
        hasFailedLink: known.hasFailedLink || state === "failed",
      };
      this.put(from.toLowerCase(), to.toLowerCase(), both);
      this.put(to.toLowerCase(), from.toLowerCase(), both);
    }
  }

  of(sites: readonly string[]): SetNetwork {
    if (this.pairs.size === 0) return UNMEASURED;
    const all = sites.flatMap((from, index) => sites.slice(index + 1).map((to) => this.between(from, to)));
    const worst = (choose: typeof Math.min, figures: (number | null)[]) =>
      figures.includes(null) ? null : pick(choose, figures);
    return {
      bytesPerSecond: worst(
        Math.min,
        all.map((link) => link.bytesPerSecond),
      ),
      rttSeconds: worst(
        Math.max,
        all.map((link) => link.rttSeconds),
      ),
      hasFailedLink: all.some((link) => link.hasFailedLink),
    };
  }

  /** Names in lower case. */
  fastestPairs(most: number, isWanted: (site: string) => boolean): [string, string][] {
    const all = [...this.pairs].flatMap(([from, links]) =>
      [...links].flatMap(([to, link]) => (from < to && isWanted(from) && isWanted(to) ? { from, to, link } : [])),
    );
    const fastest = all.sort((one, other) => (other.link.bytesPerSecond ?? 0) - (one.link.bytesPerSecond ?? 0));
    return fastest.slice(0, most).map(({ from, to }) => [from, to]);
  }

  private between(from: string, to: string): SetNetwork {
    return this.pairs.get(from.toLowerCase())?.get(to.toLowerCase()) ?? UNMEASURED;
  }

  private put(from: string, to: string, link: SetNetwork): void {
    this.pairs.set(from, (this.pairs.get(from) ?? new Map()).set(to, link));
  }
}

function pick(choose: typeof Math.min, figures: readonly (number | null | undefined)[]): number | null {
  const known = figures.filter((figure) => typeof figure === "number");
  return known.length === 0 ? null : choose(...known);
}
