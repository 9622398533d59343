// Finds the jobs that have lost a node, has them ended, and follows them until their nodes are clear.
// The queue is listed only while a silent node has jobs, or such a job is being followed.

import type { BatchNode } from "../../contracts/batch.ts";
import { HUNG } from "../settings.ts";
import { Aftermath } from "./aftermath.ts";
import { endRun } from "./ending.ts";
import { describeJob, isRunning, type ListedJob, runKey } from "./lost-runs.ts";
import { isDead, jobEvent, mayActOn, type Surroundings } from "./surroundings.ts";

// They run side by side, straight after the listing that justified them; the rest wait for the next.
const JOBS_A_LISTING = 16;
const LISTINGS_IN_HUNG_AFTER = 4;

interface SilentNode {
  /** What ran there when it fell silent. Once a job has ended, the batch system no longer lists it on a node that is down. */
  readonly jobs: readonly ListedJob[];
  observed?: boolean;
  markedDown?: boolean;
}

export class LostJobs {
  private readonly silent = new Map<string, SilentNode>();
  private readonly aftermath: Aftermath;
  private reachable: ReadonlySet<string> = new Set();
  private clearNotBefore = 0;
  private listNotBefore = 0;

  constructor(private readonly around: Surroundings) {
    this.aftermath = new Aftermath(around);
  }

  /** Not to be called again before it has ended. */
  async endLost(): Promise<void> {
    const { lastNodes, policy, repairs, clock } = this.around;
    const nodes = lastNodes();
    if (policy().jobs === "leave") this.silent.clear();
    if (!nodes || policy().jobs === "leave" || clock.monotonic() < this.listNotBefore) return;
    for (const name of this.silent.keys()) {
      if (nodes.get(name)?.responding !== false) this.silent.delete(name);
    }
    const newlySilent = [...nodes.values()].filter(
      (node) => node.busy && !node.responding && !this.silent.has(node.name),
    );
    if (newlySilent.length > 0) await this.noteJobsOn(newlySilent);
    this.tellWhatWouldBeDone();
    if (this.lostOn(nodes).size > 0) await repairs.exclusively(() => this.end());
    if (this.holdingUp(lastNodes()).length > 0) await repairs.exclusively(() => this.markDown());
  }

  /** Not to be called again before it has ended. It waits for agents, so `endLost` must not wait for it. */
  async clearNodes(): Promise<void> {
    const { runs, clock, policy } = this.around;
    for (const run of runs.uncleared()) await this.aftermath.giveUpIfOld(run);
    const uncleared = policy().jobs === "leave" ? [] : runs.uncleared();
    const before = this.reachable;
    this.reachable = new Set(uncleared.flatMap((run) => this.aftermath.reachable(run)));
    // A node that has just come back is cleared at once, ahead of its resume.
    const anyNew = [...this.reachable].some((node) => !before.has(node));
    if (this.reachable.size === 0 || (!anyNew && clock.monotonic() < this.clearNotBefore)) return;
    this.clearNotBefore = this.nextListing();
    const jobs = await this.listJobs();
    if (jobs) await Promise.all(uncleared.map((run) => this.aftermath.clear(run, jobs)));
  }

  private async noteJobsOn(nodes: readonly BatchNode[]): Promise<void> {
    const jobs = await this.listJobs();
    if (!jobs) return;
    const jobsOn = new Map(nodes.map(({ name }): [string, ListedJob[]] => [name, []]));
    for (const job of jobs.filter(isRunning)) {
      for (const name of job.nodes) jobsOn.get(name)?.push(job);
    }
    for (const [name, found] of jobsOn) {
      // Drover's own verification job is the engine's to end.
      const { phase } = this.around.repairs.planOf(name);
      this.silent.set(name, { jobs: phase === "testing" ? [] : found });
    }
  }

  private tellWhatWouldBeDone(): void {
    const { repairs, events, policy, runs } = this.around;
    if (repairs.whyPaused() !== undefined) return;
    for (const [name, node] of this.silent) {
      if (node.observed || !isDead(name, this.around) || repairs.whyNotAct(name, HUNG) === undefined) continue;
      node.observed = true;
      const verb = policy().jobs === "cancel" ? "cancel" : "requeue";
      for (const job of node.jobs.filter((candidate) => !runs.has(candidate))) {
        events.record(jobEvent("would-repair", "warning", name, `would ${verb} ${describeJob(job)} (observe mode)`));
      }
    }
  }

  /** The runs that may be dealt with now, each with one dead node of its own. */
  private lostOn(nodes: ReadonlyMap<string, BatchNode>): Map<string, { job: ListedJob; node: string }> {
    const lost = new Map<string, { job: ListedJob; node: string }>();
    for (const [node, { jobs }] of this.silent) {
      if (nodes.get(node)?.responding !== false || !isDead(node, this.around) || !mayActOn(node, this.around)) continue;
      for (const job of jobs) {
        if (!this.around.runs.has(job) && !lost.has(runKey(job))) lost.set(runKey(job), { job, node });
      }
    }
    return lost;
  }

  private async end(): Promise<void> {
    const nodes = await this.around.repairs.readNodes();
    const jobs = nodes && (await this.listJobs());
    if (!nodes || !jobs) return;
    const running = new Map(jobs.filter(isRunning).map((job) => [runKey(job), job]));
    const lost = [...this.lostOn(nodes)].slice(0, JOBS_A_LISTING);
    const endings = lost.map(async ([key, { job, node }]) => {
      const now = running.get(key);
      // The batch system has taken the node away and let the job go on, as its owner asked.
      if (now && !now.nodes.includes(node)) this.forget(key, node);
      else await endRun(job, node, now !== undefined, this.around);
    });
    await Promise.all(endings);
  }

  private forget(key: string, name: string): void {
    const node = this.silent.get(name);
    if (node) this.silent.set(name, { ...node, jobs: node.jobs.filter((job) => runKey(job) !== key) });
  }

  private holdingUp(nodes: ReadonlyMap<string, BatchNode> | undefined): BatchNode[] {
    if (!this.around.batch.setDown) return [];
    const unmarked = [...this.silent].flatMap(([name, { markedDown }]) => (markedDown ? [] : (nodes?.get(name) ?? [])));
    return unmarked.filter((node) => this.aftermath.holdsUpJobs(node));
  }

  private async markDown(): Promise<void> {
    const nodes = this.holdingUp(await this.around.repairs.readNodes()).slice(0, JOBS_A_LISTING);
    for (const { name } of nodes) {
      const node = this.silent.get(name);
      if (node) node.markedDown = true;
    }
    await Promise.all(nodes.map((node) => this.aftermath.stopWaitingFor(node)));
  }

  /** Undefined if the queue cannot be read, which the sensor that lists it reports. */
  private async listJobs(): Promise<ListedJob[] | undefined> {
    try {
      return await this.around.batch.jobs();
    } catch {
      this.listNotBefore = this.nextListing();
      return undefined;
    }
  }

  private nextListing(): number {
    return this.around.clock.monotonic() + this.around.policy().afterMs / LISTINGS_IN_HUNG_AFTER;
  }
}
