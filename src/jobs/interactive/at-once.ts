// Places an interactive job where it starts now. Each try is an attempt, and one that finds no room is withdrawn, so the
// job's own record says what is left to try. docs/interactive-placement.md has the order.

import { sleep } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { isOver, type MatchAnswer, type Owner } from "../../contracts/broker.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import { type Attempt, countedAttempts, type Job, openAttempt } from "../lifecycle/job.ts";
import { NEVER_ARRIVED } from "../lifecycle/judge.ts";
import type { Placement, Survey, Unmatched, Wish } from "../matching/placement.ts";
import { isSamePerson, Slots } from "./slots.ts";
import { type JudgedSlots, judgeSlots, placementOf, type Way, waysOf, whyNotNow } from "./ways.ts";

export interface AtOnceHooks {
  readonly barredFor: (owner: Owner) => ReadonlyMap<string, string>;
  /** Its site should be asked about it soon. */
  readonly onNews: (job: Job) => void;
}

/** Before the answer is no, where slots are being given back or a runner is about to offer one. */
const SECOND_LOOK_MS = 1000;
const MOST_TRIED_TWICE = 6;
/** For so long after a job's end, the batch system may still be clearing its nodes. */
const CLEARING_MS = 5000;
/** For the word of runners that are dialling in, as after the broker's start. */
const FIRST_WORD = { withinMs: 1500, everyMs: 20 } as const;
const HOW_TO_WAIT = "With --wait or WaitForSlots = true it would queue";

export class AtOnce {
  private readonly slots: Slots;
  /** By the owner's key, on the monotonic clock. */
  private readonly lastEnd = new Map<string, number>();
  /** Jobs that have asked to wait, and are in a site's queue. */
  private readonly queued = new Set<string>();

  constructor(
    private readonly context: BrokerContext,
    private readonly hooks: AtOnceHooks,
  ) {
    this.slots = new Slots(context, {
      onFree: (owner) => {
        this.recallQueued(owner).catch((error) => context.log.warn(`a free slot is not offered: ${messageOf(error)}`));
      },
      onGuestEnded: (id) => {
        const guest = context.book.get(id);
        if (guest) hooks.onNews(guest);
      },
    });
  }

  hear(job: Job, before: Job | undefined): void {
    this.slots.hear(job);
    const attempt = openAttempt(job);
    const had = before && openAttempt(before);
    if (had?.claimed && attempt === undefined) this.lastEnd.set(job.owner.key, this.context.clock.monotonic());
    if (attempt?.waitsBecause !== undefined && job.state === "scheduled") this.queued.add(job.id);
    else this.queued.delete(job.id);
  }

  /** `queue` finds its place as for a batch job. */
  async place(job: Job, queue: () => Promise<Placement | Unmatched>): Promise<Placement | Unmatched> {
    const { book, clock } = this.context;
    const { spec, inputs } = await book.order(job.id);
    const wish = (): Wish => ({ spec, inputs, owner: job.owner, ...this.pastOf(job) });
    const tried = triesOf(job);
    let look = await this.look(wish(), tried, job.id);
    let again = false;
    if (look.ways.length === 0 && look.survey.openings.length > 0 && this.isWorthSecondLook(job, tried)) {
      await sleep(clock, SECOND_LOOK_MS);
      look = await this.look(wish(), [], job.id);
      again = true;
    }
    const [best, ...others] = look.ways;
    if (best !== undefined) {
      const placement = placementOf([best, ...others]);
      // Another job may have been promised the slot since it was looked at.
      if (placement.guestOf !== undefined && !this.isFree(job, placement.guestOf)) return await this.place(job, queue);
      this.slots.promise(job.id, placement.guestOf);
      if (best.kind === "free") best.opening.count();
      return again ? { ...placement, immediate: { way: best.kind, again } } : placement;
    }
    this.slots.promise(job.id, undefined);
    const { survey, slots } = look;
    if (survey.hopeless) return { unmatched: survey.whyNone, hopeless: true };
    const why = tried.length === 0 ? survey.whyNone : whyNotNow(wish(), tried, slots);
    const wouldQueue = tried.some(({ verdict }) => verdict?.busy);
    if (!spec.wait) return { unmatched: wouldQueue ? `${why}. ${HOW_TO_WAIT}` : why, hopeless: true };
    const found = await queue();
    return "site" in found ? { ...found, waitsBecause: why } : found;
  }

  /** For `job match`. */
  async explain(wish: Wish): Promise<NonNullable<MatchAnswer["atOnce"]>> {
    const { ways, slots } = await this.look(wish, []);
    return {
      ways: ways.map(({ kind, opening: { placement, freeCpus }, slot }) => ({
        way: kind,
        site: placement.site,
        queue: placement.queue,
        freeCpus,
        guestOf: slot?.slot.job.id,
        performanceLoss: slot?.performanceLoss,
      })),
      unfitSlots: slots.misfits.map(({ slot, why }) => ({ job: slot.job.id, site: slot.attempt.site, because: why })),
    };
  }

  close(): void {
    this.slots.close();
  }

  private async look(wish: Wish, tried: readonly Attempt[], jobId?: string): Promise<Look> {
    const { clock, placer } = this.context;
    const survey = await placer.survey(wish);
    const deadline = clock.monotonic() + FIRST_WORD.withinMs;
    for (;;) {
      const slots = judgeSlots(wish.spec, await this.slots.withSpecs(wish.owner, jobId), survey.openings);
      const ways = waysOf(wish.spec, survey.openings, slots.fits, tried);
      const mayBeBettered = survey.openings.length > 0 && ways[0]?.kind !== "free" && ways[0]?.kind !== "shared";
      const isAwaited = slots.misfits.some(({ slot: { state } }) => state.kind === "none" && state.forNow);
      const hasWaited = tried.some(({ immediate }) => immediate?.way !== "free") || clock.monotonic() >= deadline;
      if (!mayBeBettered || !isAwaited || hasWaited) return { survey, slots, ways };
      await sleep(clock, FIRST_WORD.everyMs);
    }
  }

  private isFree(job: Job, host: string): boolean {
    return this.slots.of(job.owner, job.id).some(({ id, state }) => id === host && state.kind === "offered");
  }

  private pastOf(job: Job): Pick<Wish, "barred" | "tried"> {
    const barred = new Map(this.hooks.barredFor(job.owner));
    const attempts = countedAttempts(job);
    for (const { site, verdict } of attempts) {
      if (verdict?.refusedBy === "site") barred.set(site, `it refused the job: ${verdict.reason}`);
    }
    const failed = attempts.filter(({ verdict }) => verdict?.outcome !== "withdrawn");
    return { barred, tried: failed.map(({ after: _, ...place }) => place) };
  }

  private isWorthSecondLook({ id, owner }: Job, tried: readonly Attempt[]): boolean {
    const { book, clock } = this.context;
    if (tried.length > MOST_TRIED_TWICE || tried[0]?.immediate?.again) return false;
    if (clock.monotonic() - (this.lastEnd.get(owner.key) ?? Number.NEGATIVE_INFINITY) < CLEARING_MS) return true;
    const mayBeEnding = (other: Job): boolean =>
      openAttempt(other) !== undefined && (other.interactive === true || isOver(other.state));
    return book.jobs().some((other) => other.id !== id && isSamePerson(other.owner, owner) && mayBeEnding(other));
  }

  /** The job that has waited longest leaves its queue for a slot that has come free. */
  private async recallQueued(owner: Owner): Promise<void> {
    const { book } = this.context;
    for (const id of this.queued) {
      const job = book.get(id);
      const attempt = job && openAttempt(job);
      if (!job || attempt?.phase !== "following" || !isSamePerson(job.owner, owner)) continue;
      const wish = { spec: (await book.order(id)).spec, owner, ...this.pastOf(job) };
      const { ways } = await this.look(wish, triesOf(job), id);
      const host = ways.find(({ slot }) => slot && this.isFree(job, slot.slot.id))?.slot?.slot;
      if (host === undefined || !this.queued.has(id)) continue;
      this.slots.promise(id, host.id);
      await book.tell(id, {
        kind: "recalled",
        attempt: attempt.number,
        reason: `job ${host.job.id} has a slot for it`,
      });
    }
  }
}

interface Look {
  readonly survey: Survey;
  readonly slots: JudgedSlots;
  readonly ways: readonly Way[];
}

/** The tries that have found no room, since the job last failed or began its second look. */
function triesOf(job: Job): Attempt[] {
  const ended = countedAttempts(job).filter(({ endedAt }) => endedAt !== null);
  const since = ended.slice(ended.findLastIndex(({ verdict }) => verdict?.outcome !== "withdrawn") + 1);
  const tries = since.filter(({ immediate, part, verdict }) => immediate && !part && verdict?.reason !== NEVER_ARRIVED);
  return tries.slice(
    Math.max(
      0,
      tries.findLastIndex(({ immediate }) => immediate?.again),
    ),
  );
}
