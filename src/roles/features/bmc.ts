// Reads the nodes' BMCs from the head.

import { join } from "node:path";
import type { PowerControl } from "../../contracts/power-control.ts";
import { targetsOf } from "../../sensors/site/bmc/bmc-client.ts";
import { BmcWatch } from "../../sensors/site/bmc/bmc-watch.ts";
import { IpmiClient } from "../../sensors/site/bmc/ipmi-client.ts";
import { bmcMigrations, LogMemory } from "../../sensors/site/bmc/log-memory.ts";
import { RedfishClient } from "../../sensors/site/bmc/redfish-client.ts";
import type { Config } from "../config.ts";
import type { DaemonContext } from "../daemon.ts";
import type { HeadFeature } from "../head-feature.ts";

const USUAL_CONCURRENCY = 32;

export function bmcPower(_context: DaemonContext, _config: () => Config): PowerControl {
  const absent = (): Promise<never> => Promise.reject(new Error("no BMC can be switched"));
  return { covers: () => false, isOn: absent, send: absent };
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
