// Ends one run of a job that has lost a node, by policy. Each command is stored before it is sent, and sent once.

import { messageOf } from "../../base/errors.ts";
import { oneLine, plural } from "../../base/text.ts";
import { NotRequeueable } from "../../batch/batch-system.ts";
import { describeJob, type ListedJob, type LostRun, type LostRuns } from "./lost-runs.ts";
import { jobEvent, type Surroundings } from "./surroundings.ts";

/** `stillRuns` must come from a listing made just now. */
export async function endRun(job: ListedJob, node: string, stillRuns: boolean, around: Surroundings): Promise<void> {
  const { runs, clock, batch } = around;
  const policy = around.policy();
  const run: LostRun = { job, node, uncleared: job.nodes, lostAt: clock.now() };
  if (!stillRuns) {
    const message = `${describeJob(job)} has lost this node, and has ended already`;
    return runs.save(run, [jobEvent("job-lost", "warning", node, message)]);
  }
  if (!batch.endJobs) return leave(run, "Drover cannot end jobs in this batch system", around);
  if (policy.jobs === "cancel") return send(run, "cancel", "", around);

  const losses = runs.losses(job, run.lostAt);
  if (losses < policy.maxRequeues) return send(run, "requeue", "", around);
  // The job may be what kills the nodes.
  return cancelIfAllowed(run, `it has lost a node in ${plural(losses, "earlier run")}`, around);
}

/** The last head stopped with these commands on their way. */
export async function closeUnanswered(runs: LostRuns): Promise<void> {
  for (const { sending, ...run } of runs.unanswered()) {
    const message = `the head stopped as it was about to ${sending} ${describeJob(run.job)}; that is not sent again`;
    await runs.save(run, [jobEvent("job-left", "warning", run.node, message)]);
  }
}

async function send(run: LostRun, how: "requeue" | "cancel", remark: string, around: Surroundings): Promise<void> {
  const { job, node } = run;
  const done = how === "requeue" ? "requeued" : "cancelled";
  const message = `${describeJob(job)} has lost this node, and is being ${done}${remark}`;
  await around.runs.save({ ...run, sending: how }, [jobEvent(`job-${done}`, "warning", node, message)]);
  try {
    await around.batch.endJobs?.([job.id], how);
  } catch (error) {
    if (error instanceof NotRequeueable) return cancelIfAllowed(run, "it cannot be requeued", around);
    // It may have taken effect all the same, so nothing else is tried.
    return leave(run, oneLine(messageOf(error), 1000), around);
  }
  await around.runs.save(run, []);
}

function cancelIfAllowed(run: LostRun, why: string, around: Surroundings): Promise<void> {
  if (around.policy().jobs === "requeue-or-cancel") return send(run, "cancel", `: ${why}`, around);
  return leave(run, `${why}, and repair.hung.jobs does not allow cancelling it`, around);
}

function leave(run: LostRun, why: string, { runs }: Surroundings): Promise<void> {
  const message = `${describeJob(run.job)} has lost this node, and is left to the batch system: ${why}`;
  return runs.save(run, [jobEvent("job-left", "critical", run.node, message)]);
}
