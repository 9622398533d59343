// Shows the settings in force.

import { settingsRoutes } from "../../api/settings-routes.ts";
import { HEAD } from "../../contracts/envelope.ts";
import type { HeadFeature } from "../head-feature.ts";
import { showSettings } from "../shown-settings.ts";

export const settingsFeature: HeadFeature = {
  start({ serve, config, desk, nodeNames }) {
    const isKnown = (node: string | undefined): boolean => node === undefined || node === HEAD || nodeNames().has(node);
    serve((api) =>
      settingsRoutes(api, {
        show: (node) => (isKnown(node) ? showSettings(config(), desk, node) : undefined),
        declared: () =>
          Object.fromEntries([...desk.releases.inPlay()].map(([name, versions]) => [name, [...versions]])),
      }),
    );
  },
};
