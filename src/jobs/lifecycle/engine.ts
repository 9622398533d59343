// Hears each change in the book, and hands the job to the dispatcher or its attempts to their lanes.

import { DroverError } from "../../base/errors.ts";
import { keyAtSites, type Owner } from "../../contracts/broker.ts";
import { Gangs } from "../coallocation/gangs.ts";
import { underWayWith } from "../coallocation/parts.ts";
import { AtOnce } from "../interactive/at-once.ts";
import type { Placement } from "../matching/placement.ts";
import { Workflows } from "../workflow/workflows.ts";
import { pauseAfter } from "./chore.ts";
import type { BrokerContext } from "./context.ts";
import { Dispatcher } from "./dispatcher.ts";
import { countedAttempts, isLent, type Job, needsPlace, openAttempt } from "./job.ts";
import { Lane } from "./lane.ts";
import type { Outlook } from "./views.ts";

/** Before a job is placed again whose attempt could not be stored. */
const STORE_PAUSE_MS = 5000;

export class Engine {
  /** By `keyAtSites` the owner, then by site. */
  private readonly lanes = new Map<string, Map<string, Lane>>();
  /** The sites of the jobs that wait in a lane to be sent. */
  private readonly bound = new Map<string, string>();
  private readonly dispatcher: Dispatcher;
  private readonly gangs: Gangs;
  readonly workflows: Workflows;
  readonly atOnce: AtOnce;
  private readonly stopListening: () => void;

  constructor(
    private readonly context: BrokerContext,
    /** Tells of a change that is not stored. */
    private readonly announce: (jobId: string) => void,
  ) {
    this.workflows = new Workflows(context, (id) => this.dispatcher.add(id));
    this.atOnce = new AtOnce(context, {
      barredFor: (owner) => this.barredFor(owner),
      onNews: (job) => this.laneOf(job)?.stir(),
    });
    this.gangs = new Gangs(context, {
      laneFor: (site, owner) => this.laneFor(site, owner),
      giveBack: (id) => this.dispatcher.add(id, STORE_PAUSE_MS),
    });
    this.dispatcher = new Dispatcher(context, this.workflows, {
      placeAtOnce: (job, queue) => this.atOnce.place(job, queue),
      barredFor: (owner) => this.barredFor(owner),
      send: (job, placement) => this.send(job, placement),
      onPlaced: () => {
        for (const lane of this.allLanes()) lane.sendMore();
      },
    });
    this.stopListening = context.book.listen((job, before) => this.heard(job, before));
  }

  barredFor(owner: Owner): Map<string, string> {
    const barred = new Map<string, string>();
    for (const lane of this.lanes.get(keyAtSites(owner))?.values() ?? []) {
      if (lane.whyBarred !== undefined) barred.set(lane.site, lane.whyBarred);
      if (lane.whyUnreachable !== undefined) lane.refresh();
    }
    return barred;
  }

  putAsideFor(owner: Owner): Set<string> {
    const lanes = [...(this.lanes.get(keyAtSites(owner))?.values() ?? [])];
    return new Set(lanes.filter((lane) => lane.whyBarred && !lane.whyUnreachable).map(({ site }) => site));
  }

  /** Where it has an attempt that is not over. Of several parts, one whose site is silent comes first. */
  laneOf(job: Job): Lane | undefined {
    const attempt = openAttempt(job);
    if (attempt === undefined) return undefined;
    const lanes = underWayWith(job, attempt).map(({ site }) => this.lanes.get(keyAtSites(job.owner))?.get(site));
    return lanes.find((lane) => lane?.whyUnreachable !== undefined) ?? lanes[0];
  }

  outlookOf(job: Job): Outlook {
    const lane = this.laneOf(job);
    return { silence: lane?.whyUnreachable, silentSite: lane?.site, boundFor: this.bound.get(job.id) };
  }

  reconsider(): void {
    for (const lane of this.allLanes()) lane.reconsider();
    this.dispatcher.reconsider();
  }

  rematch(): void {
    this.dispatcher.reconsider();
  }

  isIdle(): boolean {
    return (
      !this.context.book.jobs().some((job) => needsPlace(job) || isLent(job)) &&
      this.allLanes().every((lane) => lane.isIdle)
    );
  }

  close(): void {
    this.stopListening();
    this.dispatcher.close();
    this.workflows.close();
    this.gangs.close();
    this.atOnce.close();
    for (const lane of this.allLanes()) lane.close();
    this.context.transfers.stopAll(new DroverError("the broker stopped"));
  }

  private heard(job: Job, before: Job | undefined): void {
    this.workflows.hear(job);
    this.atOnce.hear(job, before);
    for (const [index, attempt] of job.attempts.entries()) {
      const earlier = before?.attempts[index];
      if (attempt === earlier && job.state === before?.state) continue;
      this.laneFor(attempt.site, job.owner).track(job, attempt, earlier);
    }
    if (job.spans) this.gangs.hear(job);
    if (job.state === "cancelled") this.context.transfers.stopSending(job.id, new DroverError("it was cancelled"));
    if (!needsPlace(job)) {
      this.bound.delete(job.id);
      this.dispatcher.forget(job.id);
    } else if (before === undefined) {
      this.dispatcher.add(job.id);
    } else if (!needsPlace(before)) {
      this.dispatcher.add(job.id, pauseBeforeRetry(job));
    }
  }

  private send(job: Job, placement: Placement): void {
    if (placement.parts) {
      this.gangs.send(job, placement);
      return;
    }
    this.bound.set(job.id, placement.site);
    this.laneFor(placement.site, job.owner).send(job, placement);
  }

  private busySites(owner: Owner): Map<string, string> {
    const lanes = [...(this.lanes.get(keyAtSites(owner))?.values() ?? [])].filter((lane) => lane.hasBacklog);
    return new Map([...lanes.map(({ site }) => [site, "it has jobs waiting"] as const), ...this.barredFor(owner)]);
  }

  private allLanes(): Lane[] {
    return [...this.lanes.values()].flatMap((bySite) => [...bySite.values()]);
  }

  private laneFor(site: string, owner: Owner): Lane {
    const bySite = this.lanes.get(keyAtSites(owner)) ?? new Map<string, Lane>();
    const known = bySite.get(site);
    if (known) return known;
    const lane: Lane = new Lane(this.context, site, owner, {
      giveBack: (jobId, afterFailure) => {
        this.bound.delete(jobId);
        this.dispatcher.add(jobId, afterFailure ? STORE_PAUSE_MS : 0);
      },
      onReachChanged: () => this.reachChanged(lane),
      isPlacing: (submission) => this.dispatcher.isPlacing(submission),
      busySites: () => this.busySites(owner),
      sendElsewhere: (job, placement) => this.send(job, placement),
    });
    this.lanes.set(keyAtSites(owner), bySite.set(site, lane));
    return lane;
  }

  private reachChanged(lane: Lane): void {
    for (const job of this.context.book.jobs()) if (this.laneOf(job) === lane) this.announce(job.id);
    if (lane.whyUnreachable === undefined) this.dispatcher.reconsider();
  }
}

function pauseBeforeRetry(job: Job): number {
  if (job.interactive && job.attempts.at(-1)?.verdict?.outcome === "withdrawn") return 0;
  const { length } = countedAttempts(job).filter(({ verdict }) => !verdict?.busy);
  return length <= 1 ? 0 : pauseAfter(length - 1);
}
