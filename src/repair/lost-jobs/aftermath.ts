// What follows the end of a lost run: what it has left on its nodes, and its wait for the dead node to confirm.

import { messageOf } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import type { NewEvent } from "../../contracts/events.ts";
import { CLEAR_JOBS } from "../../contracts/steps.ts";
import { isDrainedFor, whyUntouchable } from "../ownership.ts";
import { isClaimed } from "../plan.ts";
import { describeJob, isRunning, type ListedJob, type LostRun, runKey } from "./lost-runs.ts";
import { isDead, jobEvent, mayActOn, type Surroundings } from "./surroundings.ts";

const CLEAR_TIMEOUT_MS = 90_000;
const GIVE_UP_MS = 86_400_000;
const NODES_AT_ONCE = 256;
/** Slurm's own words, so that it treats the node as if its own timeout had passed. */
const NOT_RESPONDING = "Not responding";

export class Aftermath {
  /** On the monotonic clock: when each run was first seen to be over. */
  private readonly overSince = new Map<string, number>();

  constructor(private readonly around: Surroundings) {}

  /** Those of its uncleared nodes that may be asked now. */
  reachable(run: LostRun): string[] {
    return run.uncleared.filter((node) => this.around.repairs.lifeOf(node) === "heard" && mayActOn(node, this.around));
  }

  /** `jobs` must have been listed just now. */
  async clear(run: LostRun, jobs: readonly ListedJob[]): Promise<void> {
    const { clock, policy } = this.around;
    const key = runKey(run.job);
    const listed = jobs.find(({ id }) => id === run.job.id);
    if (listed && isRunning(listed) && runKey(listed) === key) return this.dropIfAlive(run);

    const now = clock.monotonic();
    const overSince = this.overSince.get(key) ?? now;
    this.overSince.set(key, overSince);
    const nextRun = new Set(listed && isRunning(listed) ? listed.nodes : []);
    // The batch system's own signals come first, so that the job can save its work.
    const ending = listed?.state === "completing" && now - overSince < policy().afterMs;
    const completing = new Set(ending ? listed.nodes : []);
    const ready = this.reachable(run)
      .filter((node) => !nextRun.has(node) && !completing.has(node))
      .slice(0, NODES_AT_ONCE);
    const uncleared = run.uncleared.filter((node) => !nextRun.has(node) && !ready.includes(node));
    if (uncleared.length === run.uncleared.length) return;
    await this.save({ ...run, uncleared }, await Promise.all(ready.map((node) => this.clearNode(run.job, node))));
  }

  async giveUpIfOld(run: LostRun): Promise<void> {
    if (this.around.clock.now() - run.lostAt < GIVE_UP_MS) return;
    const nodes = oneLine(compressHostlist(run.uncleared), 500);
    const message = `${nodes} could not be cleared of ${describeJob(run.job)} within a day, and will not be`;
    await this.save({ ...run, uncleared: [] }, [jobEvent("job-not-cleared", "info", run.node, message)]);
  }

  /**
   * Slurm keeps an ended job in COMPLETING, where it cannot run again, until each of its nodes has answered or is down.
   * `node` must have been listed just now.
   */
  async stopWaitingFor(node: BatchNode): Promise<void> {
    const { batch, events, repairs } = this.around;
    if (!batch.setDown || !this.holdsUpJobs(node)) return;
    const plan = repairs.planOf(node.name);
    const reason = isClaimed(plan) ? plan.reason : NOT_RESPONDING;
    const message = "is marked as down, so that its ended jobs no longer wait for it";
    await events.commit([jobEvent("marked-down", "info", node.name, message)]);
    await batch.setDown([node.name], reason).catch((error: unknown) => {
      events.record(jobEvent("failed", "critical", node.name, oneLine(messageOf(error), 1000)));
    });
  }

  /** Marking it would end no job, and would replace nobody else's reason. */
  holdsUpJobs(node: BatchNode): boolean {
    if (!node.onlyCompleting || node.down || node.responding || whyUntouchable(node) !== undefined) return false;
    const plan = this.around.repairs.planOf(node.name);
    const ours = isClaimed(plan) ? isDrainedFor(node, plan.reason) : !node.drain;
    return ours && isDead(node.name, this.around) && mayActOn(node.name, this.around);
  }

  private async clearNode(job: ListedJob, node: string): Promise<NewEvent> {
    try {
      const done = await this.around.ask(node, CLEAR_JOBS, { jobs: [job.idOnNodes ?? job.id] }, CLEAR_TIMEOUT_MS);
      return jobEvent("job-cleared", "info", node, `cleared of ${describeJob(job)}: ${oneLine(done, 1000)}`);
    } catch (error) {
      const message = `not cleared of ${describeJob(job)}: ${oneLine(messageOf(error), 1000)}`;
      return jobEvent("job-not-cleared", "warning", node, message);
    }
  }

  /** The node was only out of reach, and the job goes on. */
  private async dropIfAlive(run: LostRun): Promise<void> {
    const node = this.around.lastNodes()?.get(run.node);
    if (node?.responding && !node.down) await this.save({ ...run, uncleared: [] }, []);
  }

  private save(run: LostRun, events: readonly NewEvent[]): Promise<void> {
    if (run.uncleared.length === 0) this.overSince.delete(runKey(run.job));
    return this.around.runs.save(run, events);
  }
}
