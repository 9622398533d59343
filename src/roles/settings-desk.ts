// What each node is to run: its checks, filters and plugins, from the configuration and from what has been released.

import * as z from "zod";
import { InputError } from "../base/errors.ts";
import { compressHostlist } from "../base/hostlist.ts";
import { readYamlFile } from "../base/yaml-file.ts";
import { checksForNode } from "../checks/definitions.ts";
import { HEAD } from "../contracts/envelope.ts";
import type { PluginDescription } from "../contracts/plugin-protocol.ts";
import { type Assignment, checksOf, type Release, type Tuning } from "../contracts/plugins.ts";
import type { NodeSettings } from "../contracts/requests.ts";
import {
  allParameterFaults,
  layersOf,
  parameterFaults,
  parametersOf,
  type SettingFault,
  tuningOf,
} from "../plugins/layers.ts";
import { unsafeTuning } from "./built-in-plugins.ts";
import type { Config } from "./config.ts";

export interface Releases {
  /** `node` may be HEAD. */
  assignedTo(node: string): readonly Release[];
  /** For each plugin, the versions that are assigned anywhere, and the newest. */
  inPlay(): ReadonlyMap<string, readonly PluginDescription[]>;
}

type CheckEntry = Readonly<Record<string, unknown>>;

export class SettingsDesk {
  releases: Releases = { assignedTo: () => [], inPlay: () => new Map() };
  private readonly listeners: (() => void)[] = [];

  constructor(
    private readonly config: () => Config,
    private readonly site: () => string,
  ) {}

  /** To be called when the configuration or the releases have changed. Agents then get their new settings. */
  changed(): void {
    for (const listener of this.listeners) listener();
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  settingsOf(node: string): Omit<NodeSettings, "version"> {
    const { interval, filters, inventory } = this.config();
    const plugins = this.assignmentsOf(node);
    const tuning = this.tuningOf(node);
    return {
      intervalMs: interval,
      checks: this.checksOf(node),
      filters: filters.filter(({ nodes }) => nodes?.has(node) ?? true).map(({ source }) => source),
      ...(inventory && { inventory: { packages: inventory.packages, mpi: inventory.mpi } }),
      ...(plugins.length > 0 && { site: this.site(), plugins }),
      ...(Object.keys(tuning).length > 0 && { tuning }),
    };
  }

  assignmentsOf(node: string): Assignment[] {
    return this.releases.assignedTo(node).map((release) => {
      const { values, faults } = parametersOf(layersOf(this.config(), release.name, node), release.description);
      const config = Object.fromEntries([...values].map(([name, { value }]) => [name, value]));
      return { ...release, config, fault: faults[0] };
    });
  }

  tuningOf(node: string): Record<string, Tuning> {
    const config = this.config();
    return Object.fromEntries(
      Object.keys(config.plugins ?? {}).map((name) => [name, tuningOf(layersOf(config, name, node))]),
    );
  }

  /** A plugin's checks run wherever it does, and only there. An entry under `checks` adds a ladder or other rules. */
  checksOf(node: string): CheckEntry[] {
    const config = this.config();
    const running = this.releases
      .assignedTo(node)
      .filter(({ name }) => tuningOf(layersOf(config, name, node)).enabled !== false);
    const ids = new Set(running.flatMap(({ description }) => checksOf(description)));
    const entries: CheckEntry[] = [];
    for (const { id, source, logic } of checksForNode(config.checks, config.default_checks, node)) {
      if (ids.delete(id) || logic.pluginCheck === undefined) entries.push(source);
    }
    return [...entries, ...[...ids].map((id) => ({ id, check: "plugin" }))];
  }

  /** Throws, with the places in the file, if it gives the plugins values that they do not take. */
  validate(config: Config): void {
    const faults = allParameterFaults(config, this.releases.inPlay());
    refuseFaults(config, [...faults, ...unsafeTuning(config, config.interval)]);
  }

  /** Throws if that version could not run on these nodes under the configuration in force. */
  validateRelease(name: string, description: PluginDescription, nodes: Iterable<string>): void {
    const config = this.config();
    const others = this.releases.inPlay();
    refuseFaults(config, parameterFaults(config, name, [description, ...(others.get(name) ?? [])]));

    const lacking = new Map<string, string[]>();
    for (const node of nodes) {
      const [fault] = parametersOf(layersOf(config, name, node), description).faults;
      if (fault === undefined) continue;
      if (!lacking.has(fault)) lacking.set(fault, []);
      lacking.get(fault)?.push(node);
    }
    for (const [fault, where] of lacking) {
      const place = where.includes(HEAD) ? "the head" : compressHostlist(where);
      throw new InputError(`on ${place}, ${fault}; set it under plugins.${name}.parameters, and reload the head`);
    }
    const builtIn = [...config.checks, ...checksForNode([], config.default_checks, "")].filter(
      ({ logic }) => logic.pluginCheck === undefined,
    );
    for (const id of checksOf(description)) {
      const rival = [...others].find(([other, versions]) => other !== name && versions.flatMap(checksOf).includes(id));
      if (rival) throw new InputError(`the plugin ${rival[0]} already has a check called ${id}`);
      if (builtIn.some((check) => check.id === id)) throw new InputError(`another check is already called ${id}`);
    }
  }
}

export function refuseFaults({ path }: Pick<Config, "path">, faults: readonly SettingFault[]): void {
  if (faults.length === 0) return;
  const refusing = z.unknown().superRefine((_, context) => {
    for (const { path, message } of faults) context.addIssue({ code: "custom", path: [...path], message });
  });
  // Only the file knows the lines.
  if (path !== undefined) readYamlFile(path, refusing);
  throw new InputError(faults.map((fault) => `${fault.path.join(".")}: ${fault.message}`).join("\n"));
}
