// The settings in force. They are for operators, since a check's command line may hold a secret.

import {
  type DeclaredPlugins,
  declaredPlugins,
  type ShownSettings,
  settingsQuery,
  shownSettings,
} from "../contracts/settings.ts";
import { type App, HttpError } from "./app.ts";

export interface SettingsViews {
  /** Undefined for a node that the head does not know. */
  show(node: string | undefined): ShownSettings | undefined;
  declared(): DeclaredPlugins;
}

export function settingsRoutes(api: App, views: SettingsViews): void {
  const config = { role: "operator" } as const;

  const summary = "The settings of a node, and where each comes from";
  api.get(
    "/settings",
    { config, schema: { summary, querystring: settingsQuery, response: { 200: shownSettings } } },
    async ({ query }) => {
      const shown = views.show(query.node);
      if (!shown) throw new HttpError(404, `there is no node called ${query.node}`);
      return shown;
    },
  );

  const declared = { summary: "What the registered plugins have declared", response: { 200: declaredPlugins } };
  api.get("/settings/plugins", { config, schema: declared }, async () => views.declared());
}
