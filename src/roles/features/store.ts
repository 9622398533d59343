// The store's own upkeep: the view of actions, and the retention of events and jobs.

import { actionMigrations } from "../../archive/action-view.ts";
import { expireEvents, expireJobs } from "../../archive/expiry.ts";
import { onBoundaries } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { Turns } from "../../base/turns.ts";
import type { HeadFeature } from "../head-feature.ts";

const EXPIRE_EVERY_MS = 3_600_000;

export const storeFeature: HeadFeature = {
  migrations: actionMigrations,
  start({ store, clock, log, closers, config }) {
    const turns = new Turns();
    const stop = new AbortController();
    const expire = async (): Promise<void> => {
      const { keep_events, keep_jobs } = config().store ?? {};
      if (keep_events !== undefined) await expireEvents(store, clock.now() - keep_events, stop.signal);
      if (keep_jobs !== undefined) await expireJobs(store, clock.now() - keep_jobs, stop.signal);
    };
    const begin = (): void => {
      turns.take(expire).catch((error: unknown) => log.error(`old events and jobs stay: ${messageOf(error)}`));
    };
    begin();
    const hourly = onBoundaries(clock, EXPIRE_EVERY_MS, begin);
    closers.add(() => {
      hourly.cancel();
      stop.abort();
      return turns.take(async () => {});
    });
  },
};
