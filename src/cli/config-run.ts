// The work of `drover config`.

import { messageOf } from "../base/errors.ts";
import { inFlowStyle } from "../base/flow-style.ts";
import { droverHome } from "../base/home.ts";
import { plural } from "../base/text.ts";
import { declaredPlugins, shownSettings } from "../client/settings.ts";
import { allParameterFaults } from "../plugins/layers.ts";
import { unsafeTuning } from "../roles/built-in-plugins.ts";
import { type Config, loadConfig } from "../roles/config.ts";
import { pluginAdvice } from "../roles/plugin-advice.ts";
import { repairAdvice } from "../roles/repair-advice.ts";
import { refuseFaults } from "../roles/settings-desk.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, note, report, table } from "./output.ts";

export async function checkConfig(file: string | undefined, flags: JsonOption): Promise<void> {
  const config = loadConfig(droverHome(), file);
  const { path, checks, repair, interval } = config;
  for (const advice of [...repairAdvice(config), ...(await checkPlugins(config))]) note(`${path}: warning: ${advice}`);
  const summary = { file: path ?? null, intervalMs: interval, mode: repair.mode, checks: checks.map(({ id }) => id) };
  report(flags, summary, () => [
    path === undefined
      ? "There is no configuration file; the defaults hold."
      : `${path} is valid: ${plural(checks.length, "check")}, ${repair.mode} mode.`,
  ]);
}

/** Only the head knows what the site's plugins take, so it is asked if the file speaks of any. Gives the warnings. */
async function checkPlugins(config: Config): Promise<string[]> {
  refuseFaults(config, unsafeTuning(config, config.interval));
  if (pluginAdvice(config, new Map()).length === 0) return [];
  let declared: Awaited<ReturnType<typeof declaredPlugins>>;
  try {
    declared = await declaredPlugins((await connectToHead()).connection);
  } catch (error) {
    return [`what it says of plugins is not checked against them: ${messageOf(error)}`];
  }
  const plugins = new Map(Object.entries(declared));
  refuseFaults(config, allParameterFaults(config, plugins));
  return pluginAdvice(config, plugins);
}

export async function showConfig(flags: JsonOption & { node?: string }): Promise<void> {
  const shown = await shownSettings((await connectToHead()).connection, flags.node);
  const rows = shown.settings.map(({ key, value, source }) => [key, source, inFlowStyle(value)]);
  const groups = shown.groups.length === 0 ? [] : [`${shown.node} is in: ${shown.groups.join(", ")}`, ""];
  report(flags, shown, () => [...groups, ...table([["KEY", "FROM", "VALUE"], ...rows])]);
  for (const warning of shown.warnings) note(`warning: ${warning}`);
}
