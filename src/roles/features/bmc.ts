// Reads the nodes' BMCs from the head, and switches nodes through them.

import { join } from "node:path";
import type { PowerControl } from "../../contracts/power-control.ts";
import { targetsOf } from "../../sensors/site/bmc/bmc-client.ts";
import { BmcPower } from "../../sensors/site/bmc/bmc-power.ts";
import { BmcWatch } from "../../sensors/site/bmc/bmc-watch.ts";
import { IpmiClient } from "../../sensors/site/bmc/ipmi-client.ts";
import { IpmiSwitch } from "../../sensors/site/bmc/ipmi-switch.ts";
import { bmcMigrations, LogMemory } from "../../sensors/site/bmc/log-memory.ts";
import { RedfishClient } from "../../sensors/site/bmc/redfish-client.ts";
import { RedfishService } from "../../sensors/site/bmc/redfish-service.ts";
import { RedfishSwitch } from "../../sensors/site/bmc/redfish-switch.ts";
import type { Config } from "../config.ts";
import type { DaemonContext } from "../daemon.ts";
import type { HeadFeature } from "../head-feature.ts";

export const USUAL_CONCURRENCY = 32;

export function bmcPower({ clock }: Pick<DaemonContext, "clock">, config: () => Config): PowerControl {
  return new BmcPower(
    () => config().bmc ?? [],
    (target) =>
      target.protocol === "ipmi"
        ? new IpmiSwitch(target)
        : new RedfishSwitch(new RedfishService(target, () => clock.monotonic()), target.host),
  );
}

export const bmcFeature: HeadFeature = {
  migrations: bmcMigrations,
  start({ home, clock, store, events, hostPlugins }) {
    const watch = new BmcWatch({
      clock,
      logs: new LogMemory(store, events),
      connect: (target) =>
        target.protocol === "ipmi"
          ? new IpmiClient(target, join(home, "bmc"), clock)
          : new RedfishClient(target, clock),
    });
    hostPlugins(({ bmc, bmc_concurrency = USUAL_CONCURRENCY, interval }) =>
      bmc === undefined ? [] : [watch.sensor(targetsOf(bmc), bmc_concurrency, interval)],
    );
  },
};
