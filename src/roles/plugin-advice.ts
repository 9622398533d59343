// Settings of plugins that are valid, but have no effect.

import { nearest } from "../base/text.ts";
import { groupOf } from "../checks/kinds/expression.ts";
import { compileRule } from "../classad/index.ts";
import type { PluginDescription } from "../contracts/plugin-protocol.ts";
import { checksOf } from "../contracts/plugins.ts";
import { builtInGroups } from "../plugins/external/permitted-types.ts";
import { builtInPlugins } from "./built-in-plugins.ts";
import type { Config } from "./config.ts";

type Declared = ReadonlyMap<string, readonly PluginDescription[]>;

/** These are no errors, because settings may be written before their plugin is added. */
export function pluginAdvice(config: Config, declared: Declared): string[] {
  return [aboutSettings, aboutFaster, aboutChecks, aboutSteps].flatMap((about) => about(config, declared));
}

function aboutSettings({ plugins = {} }: Config, declared: Declared): string[] {
  const builtIn = builtInPlugins().map(({ name }) => name);
  return Object.entries(plugins).flatMap(([name, settings]) => {
    if (declared.has(name)) return [];
    if (!builtIn.includes(name))
      return [`plugins.${name} names no plugin${hint(name, [...declared.keys(), ...builtIn])}`];
    const hasParameters = [settings, ...(settings.overrides ?? [])].some(({ parameters }) => parameters);
    return hasParameters ? [`plugins.${name} is built in, and takes no parameters`] : [];
  });
}

/** A missing reading is not true, so a misspelt one would never be noticed. */
function aboutFaster({ plugins = {} }: Config, declared: Declared): string[] {
  const produced = [...declared.values()].flat().flatMap(({ produces }) => produces);
  const ofPlugins = produced.flatMap((type) => /^metric\.([^.]+)/.exec(type)?.[1] ?? []);
  const known = [...builtInGroups("metric"), ...ofPlugins];
  return Object.entries(plugins).flatMap(([name, settings]) => {
    const rules = [settings, ...(settings.overrides ?? [])].flatMap(({ faster }) => faster?.when ?? []);
    const groups = new Set(rules.flatMap((when) => compileRule(when).references.map(groupOf)));
    return [...groups]
      .filter((group) => !known.includes(group))
      .map((group) => `faster of plugins.${name} reads ${group}, which no sensor gives${hint(group, known)}`);
  });
}

function aboutChecks({ checks }: Config, declared: Declared): string[] {
  const given = [...declared.values()].flat().flatMap(checksOf);
  return checks
    .filter(({ id, logic }) => logic.pluginCheck !== undefined && !given.includes(id))
    .map(({ id }) => `the check ${id} runs nowhere, since no plugin produces check.${id}${hint(id, given)}`);
}

function aboutSteps({ checks, head_checks = [], repair }: Config, declared: Declared): string[] {
  const effectors = [...declared].filter(([, versions]) => versions.some(({ kind }) => kind === "effector"));
  const known = effectors.map(([name]) => name);
  const steps = [
    ...[...checks, ...head_checks].flatMap((check) => check.repair),
    ...[...(repair.checks?.values() ?? [])].flatMap((scope) => scope.steps ?? []),
  ];
  return [...new Set(steps.flatMap(({ plugin }) => plugin ?? []))]
    .filter((name) => !known.includes(name))
    .map((name) => `the step plugin:${name} will fail, since there is no such effector${hint(name, known)}`);
}

function hint(name: string, known: readonly string[]): string {
  const likely = nearest(name, known);
  return likely === undefined ? "" : `; did you mean ${likely}?`;
}
