// Hosts the checks of the head's own machine, and the effector that performs their repair steps.

import { type HeadChecks, headChecks } from "../../checks/head-checks.ts";
import { stepSite } from "../../checks/step-site.ts";
import { stepEffectors } from "../../repair/steps/effectors.ts";
import type { HeadFeature } from "../head-feature.ts";

export const headChecksFeature: HeadFeature = {
  start({ hostPlugins, config, coordinator, clock, log }) {
    const options = { root: "/", clock, commands: { kind: "as-self" } } as const;
    let running: HeadChecks;
    // Made once, so that a step which is under way still holds off others after a reload.
    const { performStep } = stepEffectors({
      site: async () => stepSite(running),
      settings: () => config().agent,
      callPlugin: (name, call) => coordinator.perform(name, call, "step"),
      clock,
      log,
    });
    hostPlugins(({ head_checks: definitions = [], interval }) => {
      if (definitions.length === 0) return [];
      const checks = headChecks(definitions, interval, options);
      const start = (): void => {
        running = checks;
      };
      return [...checks.plugins, { ...performStep, start }];
    });
  },
};
