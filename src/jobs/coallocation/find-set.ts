// Where a job that may span sites should go, given the sets that it has tried.

import { sleep } from "../../base/clock.ts";
import { oneLine } from "../../base/text.ts";
import { resumptionOf } from "../data/resumption.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import type { Limits } from "../lifecycle/find-place.ts";
import { countedAttempts, type Job, sinceSubmission } from "../lifecycle/job.ts";
import type { Placement, TriedSet, Unmatched, Wish } from "../matching/placement.ts";
import { isPart, nameOfSet, partsWith } from "./parts.ts";

type Found = Placement | Unmatched;

/** For someone at a terminal: the sets that may fail to start, and the further looks for slots that are being given back. */
const HURRIED = { tries: 3, looks: 2, everyMs: 1100 } as const;
const HOW_TO_WAIT = "With --wait or WaitForSlots = true it would wait";

/** `findOne` places it as a job that stays at one site, which may mean to queue there or to share a slot. */
export async function findSet(
  context: BrokerContext,
  job: Job,
  barred: ReadonlyMap<string, string>,
  { received, onlyAt }: Limits,
  findOne: () => Promise<Found>,
): Promise<Found> {
  const { book, placer, clock } = context;
  const { spec, inputs } = await book.order(job.id);
  // What a job has left lies at one site.
  if (onlyAt !== undefined || spec.payload.data?.siteInputs.length) return await findOne();
  const { resumesAt, waitsBecause } = resumptionOf(spec, countedAttempts(job), barred, clock.now());
  if (waitsBecause !== undefined) return { unmatched: waitsBecause };

  const triedSets = triedSetsOf(job);
  const wish = { spec, owner: job.owner, barred, tried: [], inputs: [...inputs, ...received], resumesAt, triedSets };
  const isHurried = job.interactive && !job.gated && !spec.wait;
  const late = isHurried ? triedSets.filter(({ isLate }) => isLate) : [];
  const found: Found = late.length < HURRIED.tries ? await placer.place(wish) : { unmatched: "no set could start it" };
  if ("site" in found) {
    if (found.parts || !job.interactive) return { ...(isHurried ? atOnce(found) : found), received };
    found.uncount?.();
    return await findOne();
  }
  if (found.hopeless) return found;
  const alone = await findOne();
  if ("site" in alone) return alone;
  const later = isHurried && found.lacksOnlyRoom ? await lookAgain(context, wish, late.length === 0) : undefined;
  if (later) return { ...atOnce(later), received };

  const earlier = new Set(late.map(({ parts, reason }) => `${nameOfSet(parts)}: ${reason}`));
  const isQueueHinted = alone.unmatched.includes("--wait");
  const hint = isHurried && (found.lacksOnlyRoom || late.length > 0) && !isQueueHinted ? `. ${HOW_TO_WAIT}` : "";
  const unmatched = oneLine([found.unmatched, ...earlier, `at one site, ${alone.unmatched}`].join("; "), 1900) + hint;
  return found.isUnfit || isHurried ? { unmatched, hopeless: true } : { ...alone, unmatched };
}

function atOnce(set: Placement): Placement {
  return { ...set, parts: set.parts?.map((part) => ({ ...part, immediate: { way: "free" } })) };
}

/** A head's figures may still show a job that is over, so at the last look its batch system is left to say no. */
async function lookAgain({ placer, clock }: BrokerContext, wish: Wish, mayHope: boolean) {
  for (let look = 1; look <= HURRIED.looks; look++) {
    await sleep(clock, HURRIED.everyMs);
    const found = await placer.place({ ...wish, isHopeful: mayHope && look === HURRIED.looks });
    if ("site" in found && found.parts) return found;
    if ("site" in found) found.uncount?.();
  }
  return undefined;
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
