// The MPI site probes on the head: their schedule, and their results.

import { LatestResults } from "../../probes/latest-results.ts";
import { ProbeResults } from "../../probes/results.ts";
import { probeMigrations } from "../../probes/tables.ts";
import type { HeadFeature } from "../head-feature.ts";

export const probesFeature: HeadFeature = {
  migrations: probeMigrations,
  async start({ store, clock, board }) {
    const latest = new LatestResults(clock);
    for (const result of await new ProbeResults(store).latest()) latest.take(result);
    board.probeResults = () => latest.current();
  },
};
