// Released plugins in words and tables.

import { oneLine, plural } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import type { MessageTypeRecord, PluginDetail, PluginSummary } from "../contracts/plugin-api.ts";
import { localTime } from "./node-text.ts";
import { table } from "./output.ts";

export function listLines(plugins: readonly PluginSummary[]): string[] {
  if (plugins.length === 0) return ["No plugin is registered. `drover plugin new` makes one, and `add` rolls it out."];
  const rows = plugins.flatMap(({ name, kind, latest, running }) => {
    if (running.length === 0) return [[name, kind, String(latest), "registered", "-", ""]];
    return running.map(({ version, reported, state, nodes, message }) => {
      const lag = reported !== null && reported !== version ? `last ran version ${reported}` : "";
      return [name, kind, String(version), state, nodes, message ?? lag];
    });
  });
  const rollouts = plugins.flatMap(({ name, rollout }) => {
    if (!rollout || rollout.phase === "done" || rollout.phase === "cancelled") return [];
    const stage = rollout.phase === "stopped" ? "was stopped" : `is being rolled out (${rollout.target})`;
    return [oneLine(`${name} version ${rollout.version} ${stage}: ${rollout.message}`, 2000)];
  });
  const lines = table([["PLUGIN", "KIND", "VERSION", "STATE", "NODES", "NOTE"], ...rows]);
  return rollouts.length === 0 ? lines : [...lines, "", ...rollouts];
}

export function detailLines(plugin: PluginDetail): string[] {
  const versions = plugin.versions.map(({ version, addedAt, actor, files, bytes, hash }) => [
    String(version),
    localTime(addedAt),
    actor,
    `${plural(files, "file")}, ${formatSize(bytes)}`,
    hash,
  ]);
  const history = plugin.history.map(({ time, action, version, target, actor }) => [
    localTime(time),
    action,
    String(version ?? "-"),
    actor,
    target,
  ]);
  return [
    ...(plugin.summary === "" ? [] : [oneLine(plugin.summary), ""]),
    ...listLines([plugin]),
    "",
    ...table([["VERSION", "ADDED", "BY", "SIZE", "SHA-256"], ...versions]),
    "",
    ...table([["TIME", "CHANGE", "VERSION", "BY", "WHERE"], ...history]),
  ];
}

export function typeLines(types: readonly MessageTypeRecord[]): string[] {
  const rows = types.map(({ name, origin, inUse, producers, consumers }) => [
    name,
    inUse ? origin : `${origin}, unused`,
    producers.join(",") || "-",
    consumers.join(",") || "-",
  ]);
  return table([["TYPE", "FROM", "PRODUCERS", "CONSUMERS"], ...rows]);
}
