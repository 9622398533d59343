// Which of Drover's own plugins the `plugins` key can tune, and how far. One that is not listed cannot be.

import { systemClock } from "../base/clock.ts";
import { IMPACT } from "../contracts/impact.ts";
import type { SettingFault } from "../plugins/layers.ts";
import type { Plugin } from "../plugins/plugin.ts";
import type { Layer, PluginSettings } from "../plugins/settings.ts";
import { nodeSensors } from "../sensors/node/index.ts";
import { INVENTORY_SENSOR } from "../sensors/node/inventory/sensor.ts";
import { Machine } from "../sensors/node/machine.ts";

export interface BuiltInPlugin {
  readonly name: string;
  readonly kind: "sensor" | "analyzer";
  readonly place: "node" | "head" | "both";
  /** Its own pace. Undefined: each round, or as its own settings say. */
  readonly everyMs?: number;
  readonly deadlineMs?: number;
  /** What rests on it. Such a one can be made faster, but not slower, quieter or off. */
  readonly neededBy?: string;
}

// A reboot is known by its boot id, and the kernel's log is read as it is written.
const FIXED = ["system-facts", "kernel-log"];
const HEAD_ANALYZERS = ["drift", "failing-jobs"];
const NEEDED_BY: Readonly<Record<string, string>> = { temperature: "the watch on heat", job: "the phases of jobs" };

export function builtInPlugins(): BuiltInPlugin[] {
  const sensors = nodeSensors(new Machine("/", systemClock)).filter(({ name }) => !FIXED.includes(name));
  return [
    ...sensors.map(
      ({ name, kind, everyMs, deadlineMs }): BuiltInPlugin => ({
        name,
        kind,
        place: "node",
        everyMs,
        deadlineMs,
        neededBy: NEEDED_BY[name],
      }),
    ),
    { ...INVENTORY_SENSOR, place: "node" },
    { name: IMPACT, kind: "sensor", place: "both" },
    ...HEAD_ANALYZERS.map((name): BuiltInPlugin => ({ name, kind: "analyzer", place: "head" })),
  ];
}

/** `sensors` are the node's own; the head has none. Only an external plugin has a process whose CPU time it tells. */
export function isTunable(plugin: Plugin, sensors: readonly Plugin[] = []): boolean {
  if (plugin.cpuMs !== undefined) return true;
  return sensors.includes(plugin) ? !FIXED.includes(plugin.name) : [IMPACT, ...HEAD_ANALYZERS].includes(plugin.name);
}

/** Settings that would take from Drover a sensor that it needs. */
export function unsafeTuning({ plugins = {} }: PluginSettings, intervalMs: number): SettingFault[] {
  if (!Object.keys(NEEDED_BY).some((name) => plugins[name])) return [];
  return builtInPlugins().flatMap(({ name, neededBy, everyMs = intervalMs }) => {
    const site = plugins[name];
    if (site === undefined || neededBy === undefined) return [];
    const message = `${name} is needed for ${neededBy}: it can be made faster, but not slower, quieter or off`;
    const faultsOf = (layer: Layer, ...place: (string | number)[]): SettingFault[] => {
      const unsafe = {
        enabled: layer.enabled === false,
        every: (layer.every ?? 0) > Math.max(everyMs, intervalMs),
        report: layer.report === "on-change",
      };
      const keys = Object.entries(unsafe).filter(([, wrong]) => wrong);
      return keys.map(([key]) => ({ path: ["plugins", name, ...place, key], message }));
    };
    return [...faultsOf(site), ...(site.overrides ?? []).flatMap((layer, at) => faultsOf(layer, "overrides", at))];
  });
}
