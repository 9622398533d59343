// API bodies of `drover config show` and `config check`.

import * as z from "zod";
import { pluginDescription } from "./plugin-protocol.ts";

export const settingsQuery = z.object({
  node: z.string().max(128).optional().describe("`@head` for the head's own plugins. Default: what the site sets"),
});

const shownSetting = z.object({
  key: z.string().describe("Such as `plugins.cpu.every`"),
  value: z.unknown().describe("As it would be typed; null for a parameter that has none"),
  source: z.string().describe("Such as `default`, `site`, `group gpu` or `nodes n[1-2]`"),
});
export type ShownSetting = z.infer<typeof shownSetting>;

/** GET /settings. */
export const shownSettings = z.object({
  node: z.string().nullable(),
  file: z.string().nullable().describe("The head's configuration file"),
  groups: z.array(z.string()).describe("Those that the node is in"),
  settings: z.array(shownSetting),
  warnings: z.array(z.string()),
});
export type ShownSettings = z.infer<typeof shownSettings>;

/** GET /settings/plugins: for each plugin, what the versions in use and the newest have declared. */
export const declaredPlugins = z.record(z.string(), z.array(pluginDescription));
export type DeclaredPlugins = z.infer<typeof declaredPlugins>;
