// Verification jobs on the head.

import { verificationRoutes } from "../../api/verification-routes.ts";
import { RequestedRuns } from "../../repair/verification/on-request.ts";
import { Records, verificationMigrations } from "../../repair/verification/records.ts";
import { verifySchema } from "../../repair/verification/settings.ts";
import { Verifier } from "../../repair/verification/verifier.ts";
import type { HeadFeature } from "../head-feature.ts";

export const verificationFeature: HeadFeature = {
  migrations: verificationMigrations,
  async start(core) {
    const { store, events, clock, log, batch, ask, repairs } = core;
    const defaults = verifySchema().parse({});
    const verifier = new Verifier({
      store,
      events,
      clock,
      batch,
      ask,
      settings: () => core.config().verify ?? defaults,
    });
    const requested = new RequestedRuns({ store, events, clock, log, batch, repairs, verifier });
    await requested.recover();
    core.closers.add(() => requested.close());
    repairs.verifyWith(verifier);
    core.serve((api) => verificationRoutes(api, new Records(store), requested, () => core.nodeNames()));
  },
};
