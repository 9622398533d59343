// The head's broker. It takes over the jobs of one that was started on demand in the same home.

import { brokerRoutes } from "../../api/broker-routes.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import { brokerMigrations } from "../../jobs/lifecycle/tables.ts";
import { watchLogins } from "../../jobs/sites/ssh/logins.ts";
import { assembleBroker } from "../broker-assembly.ts";
import { takeOverHome } from "../broker-lock.ts";
import type { HeadCore, HeadFeature } from "../head-feature.ts";

export const brokerFeature: HeadFeature = {
  migrations: brokerMigrations,
  async start(core) {
    const { clock, closers, board, config, site } = core;
    if (core.view.sources.settings().simulated) {
      core.serve((api) => brokerRoutes(api, refuseSimulated, clock));
      return;
    }
    await holdHome(core);
    const broker = await assembleBroker({
      ...core,
      knownSites: () => board.sites(),
      reread: (names) => board.rereadSites(names),
      ownMetrics: { name: site, parameter: (query) => board.parameter(query) },
      takeOver: true,
    });
    closers.add(() => broker.close());
    board.broker = broker;
    const logins = watchLogins(
      core.home,
      () => void board.retrySites().then(() => broker.reconfigure(config().broker)),
    );
    closers.add(() => logins.cancel());
    core.desk.onChange(() => broker.reconfigure(config().broker));
    core.serve((api) => brokerRoutes(api, () => broker, clock));
  },
};

function refuseSimulated(): never {
  throw new DroverError("this site is simulated, and runs no jobs of yours");
}

async function holdHome({ home, clock, log, closers }: HeadCore): Promise<void> {
  try {
    const lock = await takeOverHome(home, clock);
    closers.add(() => lock.release());
  } catch (error) {
    log.warn(`${messageOf(error)}; this head takes its lease`);
  }
}
