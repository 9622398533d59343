// Asks the placer where a job should go, given where it has been. What has refused it is not asked again.

import type { JobSpec, SandboxFile } from "../../contracts/job-spec.ts";
import { resumptionOf } from "../data/resumption.ts";
import type { Placement, Unmatched } from "../matching/placement.ts";
import type { BrokerContext } from "./context.ts";
import { type Attempt, countedAttempts, type Job } from "./job.ts";
import { NEVER_ARRIVED } from "./judge.ts";

/** What its workflow or its lane adds. */
export interface Limits {
  readonly received: readonly SandboxFile[];
  readonly onlyAt?: string;
  /** The names of its SiteInput that its parents leave at `onlyAt`, whatever the sites last said that they hold. */
  readonly promised?: readonly string[];
  /** The site where it waits for room. It stays there if that has its checkpoint. */
  readonly heldAt?: string;
}

/** `barredForNow` are the sites that are unreachable or put aside. */
export async function findPlace(
  { book, placer, clock }: BrokerContext,
  job: Job,
  barredForNow: ReadonlyMap<string, string>,
  { received, onlyAt, promised = [], heldAt }: Limits,
): Promise<Placement | Unmatched> {
  const { id, owner } = job;
  const attempts = countedAttempts(job);
  const { spec: whole, inputs: own } = await book.order(id);
  const spec = withoutSiteInputs(whole, promised);
  const inputs = [...own, ...received];
  const { resumesAt, waitsBecause } = resumptionOf(spec, [...formerRun(job), ...attempts], barredForNow, clock.now());
  if (waitsBecause !== undefined) return { unmatched: waitsBecause };
  if (heldAt !== undefined && resumesAt === heldAt) return { unmatched: `its checkpoint is at ${heldAt}` };
  const refusals = attempts.filter(({ verdict }) => verdict?.refusedBy !== undefined);
  // An attempt that the broker's own crash kept from its site says nothing against that site.
  const tried = attempts
    .filter(({ verdict }) => verdict?.reason !== NEVER_ARRIVED && !verdict?.busy)
    .map(({ after: _, ...place }) => place);
  const barred = new Map(barredForNow);
  const bar = ({ site, verdict }: Attempt): unknown => barred.set(site, `it refused the job: ${verdict?.reason}`);
  for (const refusal of refusals) if (refusal.verdict?.refusedBy === "site") bar(refusal);
  for (;;) {
    const found = await placer.place({ spec, owner, barred: new Map(barred), onlyAt, tried, inputs, resumesAt });
    if ("unmatched" in found) return afterRefusals(found, refusals, barredForNow);
    if (barred.has(found.site)) throw new Error(`${found.site} was chosen, though ${barred.get(found.site)}`);
    const refusal = refusals.find(({ site, queue }) => site === found.site && queue === found.queue);
    if (refusal === undefined) return { ...found, received };
    // Places that were tried come last, so that site has no queue left that has not been.
    bar(refusal);
  }
}

function withoutSiteInputs(spec: JobSpec, names: readonly string[]): JobSpec {
  const { data } = spec.payload;
  if (data === undefined || names.length === 0) return spec;
  const siteInputs = data.siteInputs.filter(({ name }) => !names.includes(name));
  return { ...spec, payload: { ...spec.payload, data: { ...data, siteInputs } } };
}

/** A resubmitted job looks for its checkpoint where it last ran, as if it had failed there just now. */
function formerRun({ attempts, resubmitted, startsOverAfter, readyAt }: Job): Attempt[] {
  const former = attempts.slice(startsOverAfter, resubmitted?.attempts ?? 0);
  const ran = former.findLast(({ claimed, verdict }) => claimed && verdict?.outcome !== "shallow");
  return ran ? [{ ...ran, endedAt: readyAt ?? ran.endedAt, verdict: { outcome: "deep", reason: null } }] : [];
}

/** A job that all its sites have refused ends at once, unless another may come back. */
function afterRefusals(
  found: Unmatched,
  refusals: readonly Attempt[],
  barredForNow: ReadonlyMap<string, string>,
): Unmatched {
  if (refusals.length === 0) return found;
  const mayOpen = [...barredForNow.keys()].some((site) => !refusals.some((refusal) => refusal.site === site));
  if (mayOpen) return found;
  const causes = new Set(refusals.map(({ site, verdict }) => `refused by ${site}: ${verdict?.reason}`));
  return { unmatched: `${[...causes].join("; ")} (no other queue matches)`, hopeless: true };
}
