// Hosts the analyzers of slow decay.

import { JobHistory } from "../../archive/job-history.ts";
import { Baselines, baselineMigrations } from "../../checks/decay/baselines.ts";
import { DriftAnalyzer } from "../../checks/decay/drift.ts";
import { failingJobsAnalyzer } from "../../checks/decay/failing-jobs.ts";
import { type DecaySettings, decaySchema } from "../../checks/decay/settings.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

export const decayFeature: HeadFeature = {
  migrations: baselineMigrations,
  start(core) {
    const { store, clock } = core;
    const defaults = decaySchema().parse({});
    const settings = (): DecaySettings => core.config().decay ?? defaults;
    const history = new JobHistory(store);
    // Made once, so that a reload does not throw away the open window.
    const analyzers = [
      new DriftAnalyzer({
        settings,
        likenessOf: (node) => likenessOf(core, node),
        baselines: new Baselines(store),
        clock,
      }),
      failingJobsAnalyzer(
        (time) => history.endedSince(time),
        () => settings().window,
        clock,
      ),
    ];
    core.hostPlugins(() => (settings().enabled ? analyzers : []));
  },
};

/** Such as `64cpu-256g-4gpu`. */
function likenessOf({ readings }: HeadCore, node: string): string | undefined {
  const cpus = readings.value(node, "cpu", "count");
  const bytes = readings.value(node, "memory", "total_bytes");
  if (cpus === undefined || bytes === undefined) return undefined;
  // The kernel's total differs a little between like nodes, and is a little less than what is installed.
  const gibibytes = Math.max(bytes / 2 ** 30, 1);
  const step = 2 ** Math.floor(Math.log2(gibibytes)) / 2;
  const gpus = readings.value(node, "gpu", "count") ?? 0;
  return `${cpus}cpu-${Math.ceil(gibibytes / step) * step}g${gpus > 0 ? `-${gpus}gpu` : ""}`;
}
