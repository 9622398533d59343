// The history of jobs: their starts, ends and phases, and the route that shows them.

import { jobRoutes } from "../../api/job-routes.ts";
import { JobHistory } from "../../archive/job-history.ts";
import { jobMigrations } from "../../archive/job-tables.ts";
import { JOB_PHASE } from "../../contracts/job-phase.ts";
import { JobWatch } from "../../sensors/site/job-watch.ts";
import type { HeadFeature } from "../head-feature.ts";

export const jobsFeature: HeadFeature = {
  migrations: jobMigrations,
  start(core) {
    const history = new JobHistory(core.store);
    // The same one after a reload, so that it remembers which runs it is waiting for.
    const watch = new JobWatch(core.batch, history, core.clock);
    core.hostPlugins(() => [watch]);
    core.keep(JOB_PHASE, (envelope) => history.addPhase(envelope));
    core.serve((api) => jobRoutes(api, history));
  },
};
