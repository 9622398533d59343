// Which site has a job's checkpoint, and whether its retry should wait for that site.

import type { JobSpec } from "../../contracts/job-spec.ts";

interface Past {
  readonly site: string;
  readonly endedAt: number | null;
  readonly verdict: { readonly outcome: string } | null;
}

/** For a site that is out of reach. After that the job starts over elsewhere. */
const WAIT_MS = 3_600_000;
/** Failures before the payload, after which the site no longer comes first. */
const MOST_FAILURES = 2;

export function resumptionOf(
  { payload }: JobSpec,
  attempts: readonly Past[],
  barredForNow: ReadonlyMap<string, string>,
  now: number,
): { readonly resumesAt?: string; readonly waitsBecause?: string } {
  const latest = attempts.findLastIndex(({ verdict }) => verdict?.outcome === "deep");
  const ran = attempts[latest];
  if (!payload.data?.checkpoint.length || ran === undefined) return {};
  const since = attempts.slice(latest + 1).filter(({ site }) => site === ran.site);
  if (since.filter(({ verdict }) => verdict?.outcome === "shallow").length >= MOST_FAILURES) return {};
  const why = barredForNow.get(ran.site);
  if (why === undefined || now - (ran.endedAt ?? now) >= WAIT_MS) return { resumesAt: ran.site };
  return { waitsBecause: `it waits for ${ran.site}, which has its checkpoint: ${why}` };
}
