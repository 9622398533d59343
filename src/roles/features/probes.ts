// The MPI site probes on the head: what is probed, the schedule, and the results.

import { LatestResults } from "../../probes/latest-results.ts";
import { Registry } from "../../probes/registry/registry.ts";
import { registryMigrations } from "../../probes/registry/tables.ts";
import { ProbeResults } from "../../probes/results.ts";
import { probeMigrations } from "../../probes/tables.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

export const probesFeature: HeadFeature = {
  migrations: { ...probeMigrations, ...registryMigrations },
  async start(core) {
    const { store, clock, board } = core;
    await openRegistry(core);
    const latest = new LatestResults(clock);
    for (const result of await new ProbeResults(store).latest()) latest.take(result);
    board.probeResults = () => latest.current();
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
