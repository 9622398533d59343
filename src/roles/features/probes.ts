// The MPI site probes on the head: what is probed, the schedule, and the results.

import { Registry } from "../../probes/registry/registry.ts";
import { registryMigrations } from "../../probes/registry/tables.ts";
import { probeMigrations } from "../../probes/tables.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";
import { serveProbeReports } from "./probe-reports.ts";
import { startProbeSchedule } from "./probe-schedule.ts";

export const probesFeature: HeadFeature = {
  migrations: { ...probeMigrations, ...registryMigrations },
  async start(core) {
    const registry = await openRegistry(core);
    serveProbeReports(core, registry);
    await startProbeSchedule(core, registry);
  },
};

async function openRegistry({ store, clock, log, closers, desk, config, site }: HeadCore): Promise<Registry> {
  const registry = await Registry.load({ store, clock, log });
  closers.add(() => registry.close());
  let followed: unknown;
  const follow = (): void => {
    // The desk also changes with each release of a plugin.
    if (config() === followed) return;
    followed = config();
    const { probes = {}, info, sites = [] } = config();
    void registry.follow({ settings: probes, ownSite: site(), ownHost: info?.host, sites });
  };
  follow();
  desk.onChange(follow);
  return registry;
}
