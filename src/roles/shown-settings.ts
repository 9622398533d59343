// `drover config show`: the settings that hold on a node, each with where it came from.

import { compressHostlist } from "../base/hostlist.ts";
import { formatDuration, formatSize } from "../base/units.ts";
import { HEAD } from "../contracts/envelope.ts";
import type { Parameter, ParameterValue, PluginDescription } from "../contracts/plugin-protocol.ts";
import { checksOf } from "../contracts/plugins.ts";
import type { ShownSetting, ShownSettings } from "../contracts/settings.ts";
import { groupsOf, layersOf, PLUGINS_DEFAULT, parametersOf, type Sourced, strongest } from "../plugins/layers.ts";
import type { Layer } from "../plugins/settings.ts";
import type { Config } from "./config.ts";
import { pluginAdvice } from "./plugin-advice.ts";
import type { SettingsDesk } from "./settings-desk.ts";

/** Without a node, what the site sets before any override. */
export function showSettings(config: Config, desk: SettingsDesk, node: string | undefined): ShownSettings {
  const declared = desk.releases.inPlay();
  const external = new Map<string, PluginDescription | undefined>(
    node === undefined
      ? [...declared].map(([name, versions]) => [name, versions.at(-1)])
      : desk.releases.assignedTo(node).map(({ name, description }) => [name, description]),
  );
  const tuned = Object.keys(config.plugins ?? {}).filter((name) => !declared.has(name));
  const plugins = [...external.keys(), ...tuned].sort().flatMap((name) => {
    const settings = pluginSettings(layersOf(config, name, node), external.get(name));
    return settings.map((setting) => ({ ...setting, key: `plugins.${name}.${setting.key}` }));
  });
  const interval = { key: "interval", value: formatDuration(config.interval) };
  return {
    node: node ?? null,
    file: config.path ?? null,
    groups: node === undefined ? [] : groupsOf(config, node),
    settings: [
      { ...interval, source: config.typedKeys.includes("interval") ? "site" : "default" },
      ...(node === undefined || node === HEAD
        ? []
        : [...checkSettings(config, desk, node), ...filterSettings(config, node)]),
      ...plugins,
    ],
    warnings: pluginAdvice(config, declared),
  };
}

function checkSettings(config: Config, desk: SettingsDesk, node: string): ShownSetting[] {
  const releases = desk.releases.assignedTo(node);
  return desk.checksOf(node).map(({ id, ...value }) => {
    const typed = config.checks.find((check) => check.id === id && (check.nodes?.has(node) ?? true));
    const plugin = releases.find(({ description }) => checksOf(description).includes(String(id)));
    const implied = plugin ? `plugin ${plugin.name}` : "default";
    return { key: `checks.${id}`, value, source: typed ? reach(typed.nodes) : implied };
  });
}

function filterSettings({ filters }: Config, node: string): ShownSetting[] {
  return filters.flatMap(({ nodes, source }, index) =>
    (nodes?.has(node) ?? true) ? [{ key: `filters.${index}`, value: source, source: reach(nodes) }] : [],
  );
}

function reach(nodes: ReadonlySet<string> | undefined): string {
  return nodes ? `nodes ${compressHostlist([...nodes])}` : "site";
}

/** A built-in plugin has no description, and shows only what has been set. */
function pluginSettings(layers: readonly Sourced<Layer>[], description: PluginDescription | undefined): ShownSetting[] {
  const duration = (ms: number | undefined): string | undefined => (ms === undefined ? undefined : formatDuration(ms));
  const seconds = (value: number | undefined): string | undefined => duration(value && value * 1000);
  const setting = (key: string, pick: (layer: Layer) => unknown, declared?: unknown): ShownSetting[] => {
    const given = strongest(layers, pick);
    if (given) return [{ key, value: given.value, source: given.source() }];
    return declared === undefined ? [] : [{ key, value: declared, source: PLUGINS_DEFAULT }];
  };
  const isEffector = description?.kind === "effector";
  const everyRound = description?.periodic && !isEffector ? "every round" : undefined;
  return [
    ...setting("enabled", ({ enabled }) => enabled, description && true),
    ...setting("every", ({ every }) => duration(every), seconds(description?.every) ?? everyRound),
    ...setting("deadline", ({ deadline }) => duration(deadline), seconds(description?.deadline)),
    ...setting("report", ({ report }) => report),
    ...setting(
      "faster",
      ({ faster }) => faster && { ...faster, every: duration(faster.every), for: duration(faster.for) },
    ),
    ...setting("urgent", ({ urgent }) => urgent, isEffector ? description.urgent : undefined),
    ...(description ? parameterSettings(layers, description) : []),
  ];
}

function parameterSettings(layers: readonly Sourced<Layer>[], description: PluginDescription): ShownSetting[] {
  const { values } = parametersOf(layers, description);
  return Object.entries(description.parameters).map(([name, parameter]) => {
    const given = values.get(name);
    const key = `parameters.${name}`;
    return given
      ? { key, value: asTyped(parameter, given.value), source: given.source() }
      : { key, value: null, source: "not set" };
  });
}

function asTyped({ type, secret }: Parameter, value: ParameterValue): ParameterValue {
  if (secret) return "(secret)";
  if (type === "duration") return formatDuration(Number(value) * 1000);
  return type === "size" ? formatSize(Number(value)) : value;
}
