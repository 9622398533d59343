// What each site was last known to hold for each owner. A burst of jobs asks a site once.

import { type Clock, withDeadline } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { Owner } from "../../contracts/broker.ts";
import type { Holding } from "../../contracts/site-data.ts";
import type { JobSites } from "../sites/job-site.ts";
import { askData } from "./ask-data.ts";

export interface Held {
  /** Of the inputs that are there, or on their way. */
  readonly sums: ReadonlySet<string>;
  /** When each SiteOutput's attempt was sent, by its name. */
  readonly outputs: ReadonlyMap<string, string>;
  /** Why the site has not answered. The rest is then what it said before, if anything. */
  readonly error: string | undefined;
}

interface Known {
  sums: Set<string>;
  outputs: Map<string, string>;
  error: string | undefined;
  /** On the monotonic clock. */
  askedAt: number;
  /** A job has ended there since, and may have left output. */
  isOutdated: boolean;
  asking: Promise<void> | undefined;
}

const ANSWER_WITHIN_MS = 5000;
const INPUTS_KEPT_MS = 60_000;
const OUTPUTS_KEPT_MS = 10_000;
/** A site that is down must not hold up every job for the whole deadline. */
const SILENCE_KEPT_MS = 30_000;

export class Holdings {
  private readonly known = new Map<string, Known>();

  constructor(
    private readonly sites: Pick<JobSites, "open">,
    private readonly clock: Clock,
  ) {}

  held(site: string, owner: Owner): Held {
    return this.entry(site, owner);
  }

  /** Undefined if what is known will do. It never rejects. */
  refresh(site: string, owner: Owner, needs: "inputs" | "outputs"): Promise<void> | undefined {
    const known = this.entry(site, owner);
    if (known.asking) return known.asking;
    if (this.clock.monotonic() - known.askedAt < keptMs(known, needs)) return undefined;
    known.isOutdated = false;
    const listing = async (): Promise<void> =>
      this.take(site, owner, (await askData(this.sites.open(site, owner), { ask: "list" })).holdings);
    known.asking = withDeadline(this.clock, ANSWER_WITHIN_MS, listing())
      .catch((error: unknown) => {
        known.error = oneLine(messageOf(error));
        known.askedAt = this.clock.monotonic();
      })
      .finally(() => {
        known.asking = undefined;
      });
    return known.asking;
  }

  /** All that the site has just said that it holds. */
  take(site: string, owner: Owner, holdings: readonly Holding[]): void {
    const known = this.entry(site, owner);
    known.sums = new Set(holdings.flatMap(({ sha256 }) => sha256 ?? []));
    known.outputs = new Map(holdings.filter(({ kind }) => kind === "output").map(({ name, time }) => [name, time]));
    known.error = undefined;
    known.askedAt = this.clock.monotonic();
  }

  add(site: string, owner: Owner, sums: Iterable<string>): void {
    const known = this.entry(site, owner);
    for (const sum of sums) known.sums.add(sum);
  }

  /** After those files were offered or sent. */
  settle(site: string, owner: Owner, files: readonly { sha256: string }[], present: ReadonlySet<string>): void {
    const { sums } = this.entry(site, owner);
    for (const { sha256 } of files) {
      if (present.has(sha256)) sums.add(sha256);
      else sums.delete(sha256);
    }
  }

  drop(site: string, owner: Owner, holdings: readonly Holding[]): void {
    const known = this.entry(site, owner);
    for (const { kind, name, sha256 } of holdings) {
      if (sha256 !== null) known.sums.delete(sha256);
      if (kind === "output") known.outputs.delete(name);
    }
  }

  /** The site answers, and one of this owner's attempts has ended there. */
  outdate(site: string, owner: Owner): void {
    const known = this.known.get(keyOf(site, owner));
    if (known === undefined) return;
    known.isOutdated = true;
    if (known.error !== undefined) known.askedAt = Number.NEGATIVE_INFINITY;
  }

  private entry(site: string, owner: Owner): Known {
    const key = keyOf(site, owner);
    const known = this.known.get(key) ?? {
      ...{ sums: new Set(), outputs: new Map(), error: undefined },
      ...{ askedAt: Number.NEGATIVE_INFINITY, isOutdated: false, asking: undefined },
    };
    this.known.set(key, known);
    return known;
  }
}

function keptMs({ error, isOutdated }: Known, needs: "inputs" | "outputs"): number {
  if (error !== undefined) return SILENCE_KEPT_MS;
  if (needs === "inputs") return INPUTS_KEPT_MS;
  return isOutdated ? 0 : OUTPUTS_KEPT_MS;
}

export function keyOf(site: string, owner: Owner): string {
  return `${site} ${owner.key}`;
}
