// The local machine as a batch system: first come, first served, within its CPUs. It has no daemon. Each submission
// or poll starts what now fits, and the end of a job makes a poll.

import { appendFileSync, existsSync } from "node:fs";
import { cpus as machineCpus } from "node:os";
import { messageOf } from "../../../base/errors.ts";
import { localNodeName, userName } from "../../../base/home.ts";
import { plural } from "../../../base/text.ts";
import { inGroups } from "../../../batch/commands.ts";
import type { AttemptOrder } from "../../../contracts/attempt.ts";
import { LOCAL, localBatchState } from "../../../info/model/batch-state.ts";
import type { BatchState } from "../../../info/model/inputs.ts";
import { type AttemptRef, SiteRefused } from "../job-site.ts";
import { firstFree } from "./dependency.ts";
import { LocalProcess, type NextCall } from "./local-process.ts";
import { LocalQueue, type QueueEntry } from "./local-queue.ts";
import type { PorterRequest, PorterSettings } from "./protocol.ts";
import { Busy } from "./refusals.ts";
import { type BatchSighting, jobName, type Launch, type Lot, lotOfOne, type Scheduler } from "./scheduler.ts";
import type { Workdir } from "./workdir.ts";

const JOBS_A_CHANGE = 200;

export class LocalScheduler implements Scheduler {
  private readonly cpus: number;
  private readonly queue: LocalQueue;

  constructor(
    private readonly workdir: Workdir,
    settings: PorterSettings,
  ) {
    this.cpus = settings.cpus ?? (machineCpus().length || 1);
    this.queue = new LocalQueue(workdir.own);
  }

  async state(): Promise<BatchState> {
    const node = localNodeName();
    const present = this.queue
      .read()
      .filter(({ id, startedAt }) => startedAt === null || this.processOf(id)?.isAlive());
    const jobs = present.map(({ id, cpus, startedAt }) => ({
      id,
      name: jobName(id),
      user: userName(),
      partition: LOCAL,
      state: startedAt === null ? "pending" : "running",
      nodes: startedAt === null ? [] : [node],
      cpus,
      startedAt,
    }));
    const state = localBatchState(node, jobs);
    return { ...state, nodes: state.nodes.map((only) => ({ ...only, cpus: this.cpus })) };
  }

  async submit(launch: Launch): Promise<string> {
    await this.enqueue([launch]);
    return launch.order.id;
  }

  /** It goes ahead of the jobs that wait for more CPUs than are free. */
  async startNow(launch: Launch): Promise<string> {
    const entry = this.entryOf(launch);
    await this.advance((queue) => {
      const free = this.runningIn(queue).reduce((left, { cpus }) => left - cpus, this.cpus);
      if (free < entry.cpus)
        throw new Busy(`the job needs ${plural(entry.cpus, "CPU")}, and the machine has ${Math.max(0, free)} free`);
      return [entry, ...queue];
    });
    return entry.id;
  }

  /** The queue is written once for all that the machine can run. */
  async group(launches: readonly Launch[]): Promise<Lot[]> {
    const possible = launches.filter(({ order }) => this.whyNever(order) === undefined);
    const others = launches.filter(({ order }) => this.whyNever(order) !== undefined);
    const lots = inGroups(possible, JOBS_A_CHANGE).map((some) => ({
      launches: some,
      submit: async () => ({ batchIds: await this.enqueue(some) }),
    }));
    return [...lots, ...others.map((launch) => lotOfOne(this, launch))];
  }

  async look(attempts: readonly AttemptRef[]): Promise<Map<string, BatchSighting>> {
    const queue = await this.startWaiting();
    for (const { id, startedAt } of queue) if (startedAt !== null) this.processOf(id)?.killIfOverdue();
    const places = new Map(queue.flatMap(({ id, startedAt }, place) => (startedAt === null ? [[id, place]] : [])));
    const sightings = new Map<string, BatchSighting>();
    for (const { id } of attempts) {
      const place = places.get(id);
      const seen = place === undefined ? this.processOf(id)?.sighting() : waitingAt(place);
      if (seen) sightings.set(id, { ...seen, batchId: id });
    }
    return sightings;
  }

  async cancel(attempts: readonly AttemptRef[]): Promise<void> {
    const ids = new Set(attempts.map(({ id }) => id));
    for (const id of ids) this.processOf(id)?.cancel();
    if (!this.queue.read().some(({ id }) => ids.has(id))) return;
    await this.advance((queue) => queue.filter(({ id }) => !ids.has(id) || this.processOf(id)?.isAlive()));
  }

  private whyNever({ resources: { hosts, cpus } }: AttemptOrder): string | undefined {
    if ((hosts ?? 1) > 1) return `it asks for ${hosts} hosts of this one`;
    return cpus > this.cpus ? `it asks for ${cpus} CPUs, and this machine gives ${this.cpus}` : undefined;
  }

  /** Also makes it ready to start. */
  private entryOf({ order, script }: Launch): QueueEntry {
    const { id, resources, after } = order;
    const whyNever = this.whyNever(order);
    if (whyNever !== undefined) throw new SiteRefused(whyNever, "job");
    new LocalProcess(this.workdir.folder(id)).prepare(script);
    const cpus = resources.wholeNodes ? this.cpus : resources.cpus;
    return { id, cpus, startedAt: null, after: after?.map((parent) => parent.id) };
  }

  private runningIn(queue: readonly QueueEntry[]): QueueEntry[] {
    return queue.filter(({ id, startedAt }) => startedAt !== null && this.processOf(id)?.isAlive());
  }

  private async enqueue(launches: readonly Launch[]): Promise<string[]> {
    const entries = launches.map((launch) => this.entryOf(launch));
    await this.advance((queue) => {
      const queued = new Set(queue.map(({ id }) => id));
      return [...queue, ...entries.filter(({ id }) => !queued.has(id))];
    });
    // A job that has ended just now may have looked before these were written down.
    await this.startWaiting();
    return entries.map(({ id }) => id);
  }

  /** Writes nothing unless a job waits. */
  private async startWaiting(): Promise<QueueEntry[]> {
    const queue = this.queue.read();
    return queue.some(({ startedAt }) => startedAt === null) ? await this.advance() : queue;
  }

  /** Forgets the jobs that have ended, and starts the first of those that wait for as long as they fit. */
  private async advance(edit = (queue: readonly QueueEntry[]) => queue): Promise<QueueEntry[]> {
    return await this.queue.change(async (before) => {
      const edited = edit(before);
      const running = this.runningIn(edited);
      const waiting = edited.filter(({ startedAt }) => startedAt === null);
      let free = running.reduce((left, { cpus }) => left - cpus, this.cpus);
      // One that was taken before `cpus` was lowered gets the machine to itself.
      for (
        let next = firstFree(waiting, running);
        next && Math.min(next.cpus, this.cpus) <= free;
        next = firstFree(waiting, running)
      ) {
        waiting.splice(waiting.indexOf(next), 1);
        if (!(await this.start(next.id))) continue;
        running.push({ ...next, startedAt: Date.now() });
        free -= next.cpus;
      }
      return [...running, ...waiting];
    });
  }

  /** False if it does not run. It may have been started by a porter that died before it could note that. */
  private async start(id: string): Promise<boolean> {
    const job = this.processOf(id);
    if (job === undefined) return false;
    const seen = job.sighting();
    if (seen !== undefined) return seen.batch === "running";
    const folder = this.workdir.folder(id);
    if (!existsSync(folder.path)) return false;
    try {
      await job.start(this.nextCall());
      return true;
    } catch (error) {
      appendFileSync(folder.batchLog, `it cannot be started: ${messageOf(error)}\n`);
      return false;
    }
  }

  private nextCall(): NextCall {
    const settings = { batch: "local", workdir: this.workdir.path, cpus: this.cpus } as const;
    const request: PorterRequest = { marker: "unread", settings, errand: { verb: "poll", attempts: [] } };
    return { argv: [process.execPath, this.workdir.runner(), "porter"], input: JSON.stringify(request) };
  }

  /** Undefined if its job has put something else in the place of its folder. */
  private processOf(id: string): LocalProcess | undefined {
    return this.workdir.isReplaced(id) ? undefined : new LocalProcess(this.workdir.folder(id));
  }
}

function waitingAt(place: number): Omit<BatchSighting, "batchId"> {
  return { batch: "pending", detail: `it waits for CPUs behind ${plural(place, "job")}` };
}
