// Keeps the directory of sites, serves it, and reports the sites that go stale.

import { directoryRoutes } from "../../api/directory-routes.ts";
import { onBoundaries } from "../../base/clock.ts";
import { Directory } from "../../info/directory/directory.ts";
import { glanceOf } from "../../info/directory/known-site.ts";
import { timingOf } from "../../info/directory/settings.ts";
import { LocalVerdicts } from "../../info/verdicts/local-verdicts.ts";
import { siteSources } from "../../jobs/sites/site-sources.ts";
import type { HeadFeature } from "../head-feature.ts";

const JUDGE_MS = 1000;

export const sitesFeature: HeadFeature = {
  start({ home, clock, log, closers, board, outside, desk, config, site, serve }) {
    const verdicts = new LocalVerdicts(home, clock, () => board.probeResults());
    const directory = new Directory({ clock, log, verdicts, own: { name: site, model: () => board.ownSite() } });
    const timing = () => timingOf(config().directory, config().interval);
    let followed: unknown;
    const follow = (): void => {
      // The desk also changes with each release of a plugin.
      if (config() === followed) return;
      followed = config();
      void directory.follow(siteSources(config().sites ?? [], home, clock), timing());
    };
    follow();
    desk.onChange(follow);
    const judging = onBoundaries(clock, JUDGE_MS, () => {
      const results = directory.findings();
      // After a restart, a stored fault must stand until the site can be called overdue.
      const validMs = timing().stale_after + 5 * JUDGE_MS;
      if (results.length > 0) outside.take({ results, validMs, failAfter: 1, clearAfter: 1 });
    });
    closers.add(() => {
      judging.cancel();
      directory.close();
    });

    board.sites = () => directory.sites();
    board.rereadSites = (names) => directory.reread(names);
    board.retrySites = () => directory.retry();
    board.otherSites = () => directory.others().flatMap(({ model, name }) => (model ? { ...model, name } : []));
    serve((api) => directoryRoutes(api, () => directory.sites().map(glanceOf)));
  },
};
