// Requeues or cancels the jobs that have lost a node, and clears them from their nodes.

import { messageOf } from "../../base/errors.ts";
import type { Sensor } from "../../plugins/plugin.ts";
import { closeUnanswered } from "../../repair/lost-jobs/ending.ts";
import { LostJobs } from "../../repair/lost-jobs/lost-jobs.ts";
import { LostRuns, lostRunMigrations } from "../../repair/lost-jobs/lost-runs.ts";
import { hungPolicy } from "../../repair/settings.ts";
import type { HeadFeature } from "../head-feature.ts";

export const lostJobsFeature: HeadFeature = {
  migrations: lostRunMigrations,
  async start({ store, events, clock, log, batch, batchView, repairs, ask, config, hostPlugins, closers }) {
    const runs = await LostRuns.load(store, events, clock.now());
    await closeUnanswered(runs);
    const lostJobs = new LostJobs({
      batch,
      repairs,
      ask,
      events,
      clock,
      runs,
      lastNodes: () => batchView.nodes,
      policy: () => hungPolicy(config().repair),
    });
    let closed = false;
    const oneAtATime = (work: () => Promise<void>): (() => void) => {
      let busy = false;
      return () => {
        if (busy || closed) return;
        busy = true;
        work()
          .catch((error: unknown) => closed || log.error(`jobs on dead nodes are held up: ${messageOf(error)}`))
          .finally(() => {
            busy = false;
          });
      };
    };
    const endLost = oneAtATime(() => lostJobs.endLost());
    const clearNodes = oneAtATime(() => lostJobs.clearNodes());
    const look = (): void => {
      endLost();
      clearNodes();
    };
    const rounds: Sensor = { kind: "sensor", name: "lost-jobs", produces: [], sample: look };
    // Whenever the engine looks too, so that jobs are ended before a power cycle, and a node is cleared before its resume.
    repairs.beforeDeciding(look);
    hostPlugins(() => [rounds]);
    closers.add(() => {
      closed = true;
    });
  },
};
