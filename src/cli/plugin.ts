// `drover plugin ...`.

import type { Command } from "commander";
import { registerImpact } from "./impact.ts";
import { registerPluginRelease } from "./plugin-release.ts";
import { registerPluginStand } from "./plugin-stand.ts";

export function registerPlugin(program: Command): void {
  const plugin = program.command("plugin").description("write, test and release a site's own plugins");
  registerPluginStand(plugin);
  registerPluginRelease(plugin);
  registerImpact(plugin);
}
