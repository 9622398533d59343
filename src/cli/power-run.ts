// The work of `drover power` and `drover maintenance`.

import { InputError } from "../base/errors.ts";
import { compressHostlist } from "../base/hostlist.ts";
import { oneLine } from "../base/text.ts";
import type { Connection } from "../client/connection.ts";
import * as api from "../client/power.ts";
import type { HeatStatus, JobPolicy, MaintenanceRecord, NodePower, PowerAnswer } from "../contracts/power.ts";
import { localTime } from "./node-text.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, note, report, table } from "./output.ts";
import { parseStart } from "./start-time.ts";

interface OffFlags extends JsonOption {
  readonly all?: boolean;
  readonly reason: string;
  readonly jobs?: JobPolicy;
}

async function head(): Promise<Connection> {
  return (await connectToHead()).connection;
}

export async function status(nodes: string | undefined, flags: JsonOption): Promise<void> {
  const found = await api.powerStatus(await head(), nodes);
  report(flags, found, () => [...heatLines(found.heat), "", ...powerTable(found.nodes)]);
}

export async function on(nodes: string | undefined, flags: JsonOption & { force?: boolean }): Promise<void> {
  reportAnswer(flags, await api.powerOn(await head(), { nodes, force: flags.force }), "on");
}

export async function off(nodes: string | undefined, flags: OffFlags & { grace?: number }): Promise<void> {
  const { all, reason, jobs, grace: graceMs } = flags;
  requireChoice(nodes, all);
  reportAnswer(flags, await api.powerOff(await head(), { nodes, all, reason, jobs, graceMs }), "off");
}

export async function callOff(flags: JsonOption & { reason: string; for?: number }): Promise<void> {
  const found = await api.callOffHeat(await head(), { reason: flags.reason, durationMs: flags.for });
  report(flags, found, () => heatLines(found.heat));
  if (found.nodes.some(({ cause, phase }) => cause === "heat" && phase !== "draining")) {
    note("Nodes that have begun to shut down stay off until `drover power on`.");
  }
}

export async function add(
  nodes: string | undefined,
  flags: OffFlags & { start?: string; for: number; powerOff?: boolean },
): Promise<void> {
  const { all, reason, jobs, powerOff } = flags;
  requireChoice(nodes, all);
  const startsAt = flags.start === undefined ? undefined : parseStart(flags.start, Date.now());
  const wanted = { nodes, all, reason, jobs, powerOff, startsAt, durationMs: flags.for };
  reportMaintenance(flags, await api.addMaintenance(await head(), wanted));
}

export async function list(flags: JsonOption): Promise<void> {
  const plans = await api.listMaintenance(await head());
  report(flags, plans, () => (plans.length === 0 ? ["No maintenance."] : maintenanceTable(plans)));
}

export async function cancel(id: string, flags: JsonOption): Promise<void> {
  reportMaintenance(flags, await api.cancelMaintenance(await head(), id));
}

export async function end(id: string, flags: JsonOption): Promise<void> {
  reportMaintenance(flags, await api.endMaintenance(await head(), id));
}

function requireChoice(nodes: string | undefined, all = false): void {
  if ((nodes !== undefined) === all) throw new InputError("give either a hostlist or --all");
}

function reportAnswer(flags: JsonOption, answer: PowerAnswer, goal: "on" | "off"): void {
  const { nodes, skipped, warnings } = answer;
  const taken = `Switching ${goal} ${compressHostlist(nodes)}; see \`drover power status\`.`;
  report(flags, answer, () => [
    nodes.length > 0 ? taken : `No node is switched ${goal}.`,
    ...skipped.map((each) => oneLine(`Not ${each.nodes}: ${each.why}.`, 2000)),
  ]);
  for (const warning of warnings) note(oneLine(`Warning: ${warning}.`, 2000));
  if (nodes.length === 0 && skipped.length > 0) process.exitCode = 1;
}

function heatLines({ mode, stage, since, shutdownAt, calledOff, hottest, explanation }: HeatStatus): string[] {
  if (mode === "off") return ["Heat is not watched."];
  const rows = [
    ["Heat", `${stage}${since === null ? "" : ` since ${localTime(since)}`} (mode ${mode})`],
    ["", explanation],
  ];
  if (shutdownAt !== null) rows.push(["Shutdown", `${localTime(shutdownAt)}, if it stays this hot`]);
  if (calledOff) rows.push(["Ignored", `until ${localTime(calledOff.until)}, by ${calledOff.actor}`]);
  for (const [index, { node, series, celsius, limit }] of hottest.slice(0, 3).entries()) {
    rows.push([index === 0 ? "Hottest" : "", `${node}: ${celsius} C (limit ${limit} C), ${series}`]);
  }
  return table(rows);
}

/** Nodes that are alike share a line. */
function powerTable(nodes: readonly NodePower[]): string[] {
  if (nodes.length === 0) return ["No node is off or being switched."];
  const groups = new Map<string, { cells: string[]; names: string[] }>();
  for (const { node, power, phase, cause, actor, explanation } of nodes) {
    const cells = [power, phase ?? "-", cause ?? "-", actor ?? "-", explanation];
    const group = groups.get(cells.join("\n")) ?? { cells, names: [] };
    groups.set(cells.join("\n"), group);
    group.names.push(node);
  }
  const rows = [...groups.values()].map(({ cells, names }) => [compressHostlist(names), ...cells]);
  return table([["NODES", "POWER", "PHASE", "CAUSE", "BY", "NOTE"], ...rows]);
}

function reportMaintenance(flags: JsonOption, plan: MaintenanceRecord): void {
  report(flags, plan, () => maintenanceTable([plan]));
}

function maintenanceTable(plans: readonly MaintenanceRecord[]): string[] {
  const rows = plans.map(({ id, state, nodes, startsAt, endsAt, actor, reason, explanation }) => {
    return [id, state, nodes, localTime(startsAt), localTime(endsAt), actor, `${reason}: ${explanation}`];
  });
  return table([["ID", "STATE", "NODES", "START", "END", "BY", "NOTE"], ...rows]);
}
