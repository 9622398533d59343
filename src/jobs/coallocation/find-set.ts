// Where a job that may span sites should go, given the sets that it has tried.

import { oneLine } from "../../base/text.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import { resumptionOf } from "../data/resumption.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import type { Limits } from "../lifecycle/find-place.ts";
import { countedAttempts, type Job, sinceSubmission } from "../lifecycle/job.ts";
import type { Placement, TriedSet, Unmatched } from "../matching/placement.ts";
import { isPart, nameOfSet, partsWith } from "./parts.ts";

/** After so many sets that did not start, someone at a terminal is told so. */
const MOST_HURRIED_TRIES = 2;

export function isHurried({ payload, wait }: JobSpec): boolean {
  return payload.console !== undefined && !wait;
}

/** `findOne` places it as a job that stays at one site, which may mean to queue there or to share a slot. */
export async function findSet(
  { book, placer, clock }: BrokerContext,
  job: Job,
  barred: ReadonlyMap<string, string>,
  { received, onlyAt }: Limits,
  findOne: () => Promise<Placement | Unmatched>,
): Promise<Placement | Unmatched> {
  const { spec, inputs } = await book.order(job.id);
  // What a job has left lies at one site.
  if (onlyAt !== undefined || spec.payload.data?.siteInputs.length) return await findOne();
  const { resumesAt, waitsBecause } = resumptionOf(spec, countedAttempts(job), barred, clock.now());
  if (waitsBecause !== undefined) return { unmatched: waitsBecause };

  const triedSets = triedSetsOf(job);
  const late = isHurried(spec) ? triedSets.filter(({ isLate }) => isLate) : [];
  const wish = { spec, owner: job.owner, barred, tried: [], inputs: [...inputs, ...received], resumesAt, triedSets };
  const found: Placement | Unmatched =
    late.length < MOST_HURRIED_TRIES ? await placer.place(wish) : { unmatched: "no set of sites came up in time" };
  if ("site" in found && (found.parts || spec.payload.console === undefined)) return { ...found, received };
  if ("site" in found) found.uncount?.();
  else if (found.hopeless) return found;

  const alone = await findOne();
  if ("site" in alone || "site" in found) return alone;
  const earlier = late.map(({ parts, reason }) => `${nameOfSet(parts)}: ${reason}`);
  const unmatched = oneLine([found.unmatched, ...earlier, `at one site, ${alone.unmatched}`].join("; "), 2000);
  return found.isUnfit || isHurried(spec) ? { unmatched, hopeless: true } : { ...alone, unmatched };
}

/** An attempt that stood alone is a set of one. */
function triedSetsOf(job: Job): TriedSet[] {
  return sinceSubmission(job).flatMap((attempt): TriedSet[] => {
    const reason = attempt.verdict?.reason ?? "";
    if (!isPart(attempt)) {
      const { site, queue, verdict } = attempt;
      const parts = [{ site, queue, isAtFault: verdict?.outcome !== "withdrawn", refusedBy: verdict?.refusedBy }];
      return [{ parts, reason, isUnfit: false, isLate: false }];
    }
    const { index, failure } = attempt.part;
    if (index !== 0) return [];
    const parts = partsWith(job, attempt).map(({ site, queue, part, verdict }) => {
      const isAtFault = part.isWrittenOff === true || failure?.parts.includes(part.index) === true;
      return { site, queue, isAtFault, refusedBy: verdict?.refusedBy };
    });
    const isUnfit = failure?.isUnfit === true;
    return [{ parts, reason, isUnfit, isLate: !isUnfit && failure?.verdict.outcome === "withdrawn" }];
  });
}
