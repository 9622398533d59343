// A head's own site as one of its accounts has it: the helper runs the porter as that account.

import { messageOf } from "../../../base/errors.ts";
import { detectBatchKind } from "../../../batch/open.ts";
import { helperCommand } from "../../../batch/sudo-helper.ts";
import type { Owner } from "../../../contracts/broker.ts";
import { directPorter } from "../direct-porter.ts";
import { SiteRefused } from "../job-site.ts";
import type { Opener, OwnJobSite } from "../job-sites.ts";
import { callPorter, NoPorter, type Porter } from "../porter-call.ts";
import { siteServedBy } from "../porter-site.ts";

const HELPER_REFUSED = /^drover-helper: (.*)$/m;
const SUDO_REFUSED = /a password is required|is not allowed to execute|is not in the sudoers/;
const ADVICE = "`drover doctor` on the head says what to do";

/** The `otherAccounts` of createJobSites, and what the gateway serves. `helper` is the value of `repair.helper`. */
export function accountOpener(home: string, helper: string | undefined): Opener<OwnJobSite> {
  return {
    whyNot: (_, owner) => (owner.account === null ? noAccount(owner) : undefined),
    open({ name, settings }, owner) {
      if (owner.account === null) throw new SiteRefused(noAccount(owner), "owner");
      if (owner.runsBroker) return siteServedBy(name, directPorter({ name, ...settings, ...settings.habits }, home));
      // Or a porter that missed sbatch on the helper's PATH would run the job on the head.
      const batch = settings.batch ?? detectBatchKind() ?? "local";
      return siteServedBy(name, porterAs(owner.account, helper, { ...settings, batch, forGuest: true }));
    },
  };
}

function noAccount({ name }: Owner): string {
  return `${name} is not mapped to an account at this site`;
}

/** A helper that does not run is not the site's fault: the head's own account, and perhaps others, can still use it. */
function porterAs(account: string, helper: string | undefined, settings: OwnJobSite["settings"]): Porter {
  return async (call) => {
    let argv: string[];
    try {
      argv = helperCommand(helper, ["porter", account]);
    } catch (error) {
      throw new SiteRefused(`${messageOf(error)}; ${ADVICE}`, "owner");
    }
    return await callPorter({ argv, settings }, call).catch((error: unknown) => {
      const why = error instanceof NoPorter ? whyRefused(error) : undefined;
      throw why === undefined ? error : new SiteRefused(why, "owner");
    });
  };
}

function whyRefused({ status, said }: NoPorter): string | undefined {
  if (status === 1 && SUDO_REFUSED.test(said)) return `sudo does not let the head run its helper; ${ADVICE}`;
  const cause = status === 2 ? HELPER_REFUSED.exec(said)?.[1] : undefined;
  return cause?.startsWith("usage:") ? `the head's helper is from an older release; ${ADVICE}` : cause;
}
