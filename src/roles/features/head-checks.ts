// Hosts the checks of the head's own machine.

import { headCheckPlugins } from "../../checks/head-checks.ts";
import type { HeadFeature } from "../head-feature.ts";

export const headChecksFeature: HeadFeature = {
  start({ hostPlugins, clock }) {
    const options = { root: "/", clock, commands: { kind: "as-self" } } as const;
    hostPlugins(({ head_checks: checks = [], interval }) =>
      checks.length === 0 ? [] : headCheckPlugins(checks, interval, options),
    );
  },
};
