// Heat, planned outages, and switching nodes off and on.

import { readFile } from "node:fs/promises";
import { powerRoutes } from "../../api/power-routes.ts";
import { onBoundaries } from "../../base/clock.ts";
import { shortHostname } from "../../base/home.ts";
import { withoutDomain } from "../../base/hostlist.ts";
import { PowerState, powerMigrations } from "../../repair/power/power-state.ts";
import { powerSchema } from "../../repair/power/settings.ts";
import type { Agent } from "../../repair/power/site.ts";
import { SitePower } from "../../repair/power/site-power.ts";
import { HEAT_GROUPS } from "../../repair/power/thermometer.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";
import { USUAL_CONCURRENCY } from "./bmc.ts";

const STEP_MS = 1000;

export const powerFeature: HeadFeature = {
  migrations: powerMigrations,
  async start(core) {
    const { store, events, clock, closers, repairs, config } = core;
    const defaults = powerSchema().parse({});
    const state = await PowerState.load(store, events, clock.monotonic(), () => repairs.wake());
    const site = {
      ...core,
      settings: () => config().power ?? defaults,
      heatSettings: () => config().heat,
      concurrency: () => config().bmc_concurrency ?? USUAL_CONCURRENCY,
      agentOf: (node: string) => agentOf(core, node),
      isHeadsMachine: await recogniseOwnMachine(core),
    };
    const power = new SitePower(site, state);
    closers.add(() => power.close());
    const stopListening = core.readings.listen(
      (node, _, values) => power.heat.takeReadings(node, values),
      (_, group) => config().heat !== undefined && HEAT_GROUPS.includes(group),
    );
    closers.add(stopListening);
    repairs.parkWhere((node) => power.parkingOf(node));
    const steps = onBoundaries(clock, Math.min(STEP_MS, config().interval), () => power.step());
    closers.add(() => steps.cancel());
    core.serve((api) => powerRoutes(api, power));
  },
};

function agentOf({ roster }: HeadCore, node: string): Agent | undefined {
  const record = roster.record(node);
  return record && { heardAt: roster.contact(node)?.heardAt, boot: record.facts["system.boot_id"] };
}

/** The boot id also gives away a head in a container, or on a machine that the batch system knows by another name. */
async function recogniseOwnMachine(core: HeadCore): Promise<(node: string) => boolean> {
  const boot = (await readFile("/proc/sys/kernel/random/boot_id", "utf8").catch(() => undefined))?.trim();
  const host = shortHostname().toLowerCase();
  return (node) => {
    const inBatch = core.batchView.nodes?.get(node);
    const names = inBatch ? [node, inBatch.hostname, inBatch.address] : [node];
    if (names.some((name) => withoutDomain(name).toLowerCase() === host)) return true;
    return boot !== undefined && agentOf(core, node)?.boot === boot;
  };
}
