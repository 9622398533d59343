// Which of a plugin's settings hold on a node: its own defaults, under the site's, under groups', under the node's.

import { compressHostlist } from "../base/hostlist.ts";
import { nearest } from "../base/text.ts";
import type { ParameterValue, PluginDescription } from "../contracts/plugin-protocol.ts";
import type { Tuning } from "../contracts/plugins.ts";
import { readParameter, whyUnknownParameter } from "./parameters.ts";
import type { Layer, PluginSettings } from "./settings.ts";

export interface Sourced<T> {
  readonly value: T;
  /** Such as `site`, `group gpu` or `nodes n[1-2]`. Worded only when it is shown. */
  source(): string;
}

export interface SettingFault {
  readonly path: readonly (string | number)[];
  readonly message: string;
}

export const PLUGINS_DEFAULT = "plugin's default";

export function groupsOf({ groups = {} }: PluginSettings, node: string): string[] {
  return Object.keys(groups).filter((name) => groups[name]?.has(node));
}

/** The weakest first. Without a node, the site's alone. */
export function layersOf(settings: PluginSettings, plugin: string, node: string | undefined): Sourced<Layer>[] {
  const site = settings.plugins && Object.hasOwn(settings.plugins, plugin) ? settings.plugins[plugin] : undefined;
  if (!site) return [];
  const layers: Sourced<Layer>[] = [{ value: site, source: () => "site" }];
  if (node === undefined) return layers;
  const { overrides = [] } = site;
  const groups = groupsOf(settings, node);
  for (const value of overrides) {
    if (value.group !== undefined && groups.includes(value.group))
      layers.push({ value, source: () => `group ${value.group}` });
  }
  for (const value of overrides) {
    const { nodes } = value;
    if (nodes?.has(node)) layers.push({ value, source: () => `nodes ${compressHostlist([...nodes])}` });
  }
  return layers;
}

export function strongest<T>(
  layers: readonly Sourced<Layer>[],
  pick: (layer: Layer) => T | undefined,
): Sourced<T> | undefined {
  for (const { value: layer, source } of layers.toReversed()) {
    const value = pick(layer);
    if (value !== undefined) return { value, source };
  }
  return undefined;
}

export function tuningOf(layers: readonly Sourced<Layer>[]): Tuning {
  const given = <Key extends keyof Layer>(key: Key): Layer[Key] | undefined =>
    strongest(layers, (layer) => layer[key])?.value;
  const faster = given("faster");
  return {
    enabled: given("enabled"),
    everyMs: given("every"),
    deadlineMs: given("deadline"),
    report: given("report"),
    faster: faster && { when: faster.when, everyMs: faster.every, forMs: faster.for },
    urgent: given("urgent"),
  };
}

export interface Parameters {
  readonly values: ReadonlyMap<string, Sourced<ParameterValue>>;
  /** Those that have no value, or a wrong one. */
  readonly faults: readonly string[];
}

/** A value for a parameter that this version lacks is meant for another, and is left out. */
export function parametersOf(layers: readonly Sourced<Layer>[], { parameters }: PluginDescription): Parameters {
  const values = new Map<string, Sourced<ParameterValue>>();
  const faults: string[] = [];
  for (const [name, parameter] of Object.entries(parameters)) {
    const given = strongest(layers, ({ parameters = {} }) =>
      Object.hasOwn(parameters, name) ? parameters[name] : undefined,
    );
    if (given) {
      const reading = readParameter(parameter, given.value);
      if (reading.fault === undefined) values.set(name, { value: reading.value, source: given.source });
      else faults.push(`the parameter ${name} (${given.source()}): ${reading.fault}`);
    } else if (parameter.default === undefined) {
      faults.push(`the parameter ${name} has no default, and the configuration gives it no value`);
    } else {
      values.set(name, { value: parameter.default, source: () => PLUGINS_DEFAULT });
    }
  }
  return { values, faults };
}

export function unknownGroups(settings: PluginSettings): SettingFault[] {
  return Object.entries(settings.plugins ?? {}).flatMap(([plugin, { overrides = [] }]) =>
    overrides.flatMap(({ group }, index) =>
      unknownGroup(settings, group, ["plugins", plugin, "overrides", index, "group"]),
    ),
  );
}

export function unknownGroup(
  { groups = {} }: PluginSettings,
  group: string | undefined,
  path: SettingFault["path"],
): SettingFault[] {
  if (group === undefined || Object.hasOwn(groups, group)) return [];
  const likely = nearest(group, Object.keys(groups));
  const hint = likely === undefined ? "list its nodes under `groups`" : `did you mean "${likely}"?`;
  return [{ path, message: `there is no group ${group}; ${hint}` }];
}

/** Each parameter that is given must be one of some version's, and fit every version that has it. */
export function parameterFaults(
  settings: PluginSettings,
  plugin: string,
  versions: readonly PluginDescription[],
): SettingFault[] {
  const site = settings.plugins?.[plugin];
  if (!site) return [];
  const known = [...new Set(versions.flatMap(({ parameters }) => Object.keys(parameters)))];
  const places: [SettingFault["path"], Layer][] = [[[], site]];
  for (const [index, override] of (site.overrides ?? []).entries()) places.push([["overrides", index], override]);
  return places.flatMap(([place, { parameters = {} }]) =>
    Object.entries(parameters).flatMap(([name, typed]) => {
      const path = ["plugins", plugin, ...place, "parameters", name];
      if (!known.includes(name)) return [{ path, message: whyUnknownParameter(name, known) }];
      const declared = versions.flatMap((version) => version.parameters[name] ?? []);
      const message = declared.map((parameter) => readParameter(parameter, typed).fault).find(Boolean);
      return message === undefined ? [] : [{ path, message }];
    }),
  );
}

export function allParameterFaults(
  settings: PluginSettings,
  declared: ReadonlyMap<string, readonly PluginDescription[]>,
): SettingFault[] {
  return [...declared].flatMap(([plugin, versions]) => parameterFaults(settings, plugin, versions));
}
