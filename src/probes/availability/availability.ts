// Answers for a month's availability, from the stored results and the registry.

import type { Clock } from "../../base/clock.ts";
import { NotFoundError } from "../../base/errors.ts";
import { didYouMean, oneLine, sameName } from "../../base/text.ts";
import type { AvailabilityQuery, AvailabilityReport } from "../../contracts/availability.ts";
import { monthOf } from "../../contracts/availability-text.ts";
import { PROBES, type ProbeName } from "../../contracts/probes.ts";
import type { Registry } from "../registry/registry.ts";
import type { ProbeResults } from "../results.ts";
import { monthReport, monthSoFar } from "./month-report.ts";

interface Made {
  readonly report: Promise<AvailabilityReport>;
  /** On the monotonic clock. */
  goodUntil: number;
}

/** A report that was slow to make is given again for this many times as long, so that open pages cannot hog the head. */
const REUSE_FACTOR = 50;
const QUICK_MS = 200;

export class Availability {
  private readonly made = new Map<string, Made>();

  constructor(
    private readonly results: Pick<ProbeResults, "marks">,
    private readonly registry: Pick<Registry, "services" | "downtimes">,
    private readonly clock: Clock,
  ) {}

  async report({ month = monthOf(this.clock.now()), site, probes }: AvailabilityQuery): Promise<AvailabilityReport> {
    const counted = probes === undefined ? undefined : PROBES.filter((probe) => probes.split(",").includes(probe));
    const report = await this.ofAllSites(month, counted);
    if (site === undefined) return report;
    const sites = report.sites.filter((candidate) => sameName(candidate.site, site));
    const known = [...report.sites, ...this.registry.services()].map((candidate) => candidate.site);
    if (known.some((name) => sameName(name, site))) return { ...report, sites };
    throw new NotFoundError(
      `${oneLine(site, 60)} is not registered, and has no result in ${month}${didYouMean(site, known)}`,
    );
  }

  private ofAllSites(month: string, probes: readonly ProbeName[] | undefined): Promise<AvailabilityReport> {
    const began = this.clock.monotonic();
    for (const [key, { goodUntil }] of this.made) if (goodUntil <= began) this.made.delete(key);
    const key = `${month} ${probes}`;
    const known = this.made.get(key);
    if (known) return known.report;

    const made: Made = { report: this.make(month, probes), goodUntil: Number.POSITIVE_INFINITY };
    this.made.set(key, made);
    const forget = (): void => void this.made.delete(key);
    made.report.then(() => {
      const tookMs = this.clock.monotonic() - began;
      if (tookMs < QUICK_MS) forget();
      else made.goodUntil = began + REUSE_FACTOR * tookMs;
    }, forget);
    return made.report;
  }

  private async make(month: string, probes: readonly ProbeName[] | undefined): Promise<AvailabilityReport> {
    const span = monthSoFar(month, this.clock.now());
    const marks = await this.results.marks(span.start, span.end);
    return await monthReport(
      span,
      { marks, downtimes: this.registry.downtimes(), services: this.registry.services() },
      probes,
    );
  }
}
