// The jobs on this node: what each uses, and the phases that they announce.

import { JOB_PHASE } from "../../../contracts/job-phase.ts";
import { PHASE_SOCKET } from "../../../contracts/phase-socket.ts";
import type { Machine } from "../machine.ts";
import type { MakeSensor, NodeSensor } from "../node-sensor.ts";
import { rateSensor } from "../rates.ts";
import { countJobs, jobUsage } from "./job-usage.ts";
import { type Census, NodeJobs } from "./node-jobs.ts";
import { PhaseServer } from "./phase-server.ts";

const LONGEST_PAUSE_MS = 300_000;

function jobSensor(machine: Machine): NodeSensor {
  const { clock, root } = machine;
  const startedAt = clock.monotonic();
  let lookAt = 0;
  let census: Census | undefined;
  let phases: PhaseServer | undefined;
  let hadBatch = false;
  let hadJobs = false;

  const read = (): ReturnType<typeof countJobs> => {
    const now = clock.monotonic();
    if (now < lookAt) return undefined;
    census = machine.shared(NodeJobs).forJobs();
    hadBatch ||= census.batch !== undefined || census.jobs.size > 0;
    // The batch system's daemon may start after the agent, or never.
    if (!hadBatch) lookAt = now + Math.min(now - startedAt, LONGEST_PAUSE_MS);
    phases?.forgetEnded(census);
    const counters = countJobs(root, census);
    // One empty round, or the last job's readings would stand as the latest after its end.
    const emptyRound = hadJobs ? { census, jobs: new Map() } : undefined;
    hadJobs = counters !== undefined;
    return counters ?? emptyRound;
  };
  const usage = rateSensor("job", clock, read, (now, before, seconds) => ({
    instances: jobUsage(machine, now, before, seconds),
  }));

  return {
    ...usage,
    produces: [...usage.produces, JOB_PHASE],
    start(context) {
      if (root !== "/") return;
      phases = new PhaseServer(machine.shared(NodeJobs), clock, (phase) => context.publish(JOB_PHASE, phase));
    },
    sample(context) {
      usage.sample?.(context);
      return hadBatch && phases?.listening === false ? phases.listen(PHASE_SOCKET) : undefined;
    },
    close: () => phases?.close(),
  };
}

export const JOBS_SENSORS: readonly MakeSensor[] = [jobSensor];
