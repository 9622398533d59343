// Offers this site to other brokers, for the people whom the head admits.

import { gatewayRoutes } from "../../api/gateway-routes.ts";
import type { Owner } from "../../contracts/broker.ts";
import { accountOpener } from "../../jobs/sites/head/account-site.ts";
import { type JobSite, SiteRefused } from "../../jobs/sites/job-site.ts";
import { ownJobSite } from "../../jobs/sites/job-sites.ts";
import type { HeadFeature } from "../head-feature.ts";

export const gatewayFeature: HeadFeature = {
  start({ home, log, view, config, site, serve }) {
    const accounts = accountOpener(home, config().repair.helper);
    const siteOf = (owner: Owner): JobSite => {
      if (view.sources.settings().simulated) throw new SiteRefused("this site is simulated, and runs no jobs", "site");
      return accounts.open(ownJobSite({ ...config(), name: site() }), owner);
    };
    serve((api) => gatewayRoutes(api, siteOf, log, view.sources.clock));
  },
};
