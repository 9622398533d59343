// `drover status`: the site at a glance.

import type { Command } from "commander";
import { oneLine, plural } from "../base/text.ts";
import type { NodeSummary, SiteStatus } from "../contracts/api.ts";
import type { IncidentRecord } from "../contracts/incidents.ts";
import type { RepairStatus } from "../contracts/repair.ts";
import { checkTable, nodeTable } from "./node-text.ts";
import { connectToHead, JSON_FLAG } from "./options.ts";
import { type JsonOption, report, table } from "./output.ts";
import { describeMode, haltRows } from "./repair.ts";

const NODES_SHOWN = 20;

export function registerStatus(program: Command): void {
  program
    .command("status")
    .description("the site at a glance")
    .option(...JSON_FLAG)
    .action(async (flags: JsonOption) => {
      const client = await connectToHead();
      const { repairStatus } = await import("../client/repair.ts");
      const { listIncidents } = await import("../client/incidents.ts");
      const { powerStatus } = await import("../client/power.ts");
      const [status, nodes, repairs, incidents, { heat }] = await Promise.all([
        client.status(),
        client.nodes(),
        repairStatus(client.connection),
        listIncidents(client.connection, { state: "open" }),
        powerStatus(client.connection),
      ]);
      const only = nodes.length === 1 && nodes[0] ? await client.node(nodes[0].name) : undefined;
      const alarms = [...incidents.map(incidentRow), ...(heat.stage === "normal" ? [] : [["Heat", heat.explanation]])];
      report(flags, { ...status, incidents }, () => [
        ...headLines(status, repairs, alarms),
        ...siteCheckLines(status),
        ...nodeLines(nodes),
        ...(only?.checks.length ? ["", ...checkTable(only)] : []),
      ]);
    });
}

function headLines(
  { site, mode, budget, nodes, batch, bus, checks }: SiteStatus,
  repairs: RepairStatus,
  alarms: readonly string[][],
): string[] {
  const healths = Object.entries(nodes.byHealth).filter(([, count]) => count > 0);
  const repair =
    mode === "act" || repairs.exceptions.length > 0
      ? `${describeMode(repairs)}: ${budget.drained} drained of at most ${budget.limit}`
      : "observe: records what it would do, and drains nothing";
  const rows = [
    ["Site", site],
    ["Nodes", healths.map(([health, count]) => `${count} ${health}`).join(", ") || "none yet"],
    ["Repair", repair],
    ...haltRows(repairs),
    ...alarms,
    ["Batch", describeBatch(batch)],
  ];
  const passing = checks.filter(({ status }) => status === "ok");
  if (checks.length > 0) rows.push(["Services", `${passing.length} of ${plural(checks.length, "check")} pass`]);
  if (!bus.connected) rows.push(["Bus", "not connected, so no node is heard"]);
  const dropped = Object.entries(bus.dropped).filter(([cause, count]) => count > 0 && cause !== "duplicate");
  if (dropped.length > 0)
    rows.push(["Dropped", `${dropped.map(([cause, count]) => `${count} ${cause}`).join(", ")} messages`]);
  return table(rows);
}

function incidentRow({ id, title, state, affected, partitions }: IncidentRecord): string[] {
  const paused = partitions.filter((pause) => pause.state === "paused").map(({ name }) => `; ${name} is paused`);
  const extent = `${plural(affected.length, "node")} affected${paused.join("")}`;
  return ["Incident", `${title}: ${state}, ${extent}; see \`drover incident show ${id}\``];
}

function describeBatch({ system, error, partitions, jobs }: SiteStatus["batch"]): string {
  if (system === "local") return "none";
  if (error !== null) return `${system} cannot be read: ${oneLine(error)}`;
  const work = jobs ? `${plural(jobs.running, "job")} running, ${jobs.pending} pending` : "jobs unknown";
  return `${system}: ${plural(partitions.length, "partition")}, ${work}`;
}

/** Those of the head and the site's equipment that do not pass. */
function siteCheckLines({ checks }: SiteStatus): string[] {
  const wrong = checks.filter(({ status }) => status !== "ok");
  return wrong.length === 0 ? [] : ["", ...checkTable({ checks: wrong })];
}

/** Every node of a small site; of a large one, those that need attention. */
function nodeLines(nodes: readonly NodeSummary[]): string[] {
  const troubled = nodes.filter(({ health, reason }) => health !== "healthy" || reason !== null);
  const failingFirst = troubled.sort((a, b) => Number(b.health === "failing") - Number(a.health === "failing"));
  const wanted = nodes.length <= NODES_SHOWN ? nodes : failingFirst;
  if (wanted.length === 0) return [];
  const more = wanted.length > NODES_SHOWN ? [`and ${wanted.length - NODES_SHOWN} more; see \`drover node list\``] : [];
  return ["", ...nodeTable(wanted.slice(0, NODES_SHOWN)), ...more];
}
