// `drover repair ...`: what is being repaired, and the switch that stops it.

import type { Command } from "commander";
import { formatDuration } from "../base/units.ts";
import type { NodeRepair, PauseRecord, RepairStatus } from "../contracts/repair.ts";
import { localTime } from "./node-text.ts";
import { connectToHead, JSON_FLAG } from "./options.ts";
import { type JsonOption, report, table } from "./output.ts";

export function registerRepair(program: Command): void {
  const repair = program.command("repair").description("see and pause what Drover does by itself");
  repair
    .command("status")
    .description("each node's repair, and how much of each limit is used")
    .option(...JSON_FLAG)
    .action(async (flags: JsonOption) => {
      const { repairStatus } = await import("../client/repair.ts");
      const status = await repairStatus((await connectToHead()).connection);
      report(flags, status, () => statusLines(status));
    });
  repair
    .command("pause")
    .description("stop every drain, step, resume and shutdown until `repair resume`; checks and alerts go on")
    .option("--reason <text>", "shown with your name")
    .option(...JSON_FLAG)
    .action(async (flags: JsonOption & { reason?: string }) => {
      const { pauseRepairs } = await import("../client/repair.ts");
      const status = await pauseRepairs((await connectToHead()).connection, flags.reason);
      report(flags, status, () => ["Repairs are paused. What has been sent already runs to its end."]);
    });
  repair
    .command("resume")
    .description("end the pause; Drover acts on how the nodes are now")
    .option(...JSON_FLAG)
    .action(async (flags: JsonOption) => {
      const { resumeRepairs } = await import("../client/repair.ts");
      const status = await resumeRepairs((await connectToHead()).connection);
      report(flags, status, () => [`Repairs go on. The mode is ${describeMode(status)}.`]);
    });
}

export function describeMode({ mode, exceptions }: RepairStatus): string {
  return exceptions.length === 0
    ? mode
    : `${mode}, but ${mode === "act" ? "observe" : "act"} for ${exceptions.join(", ")}`;
}

/** The rows that `drover status` shows too. */
export function haltRows({ paused, cutOff }: RepairStatus): string[][] {
  return [...(paused ? [["Paused", describePause(paused)]] : []), ...(cutOff ? [["Cut off", cutOff]] : [])];
}

function describePause({ actor, reason, since }: PauseRecord): string {
  return `by ${actor} since ${localTime(since)}${reason === "" ? "" : `: ${reason}`}`;
}

function statusLines(status: RepairStatus): string[] {
  const rate = ({ used, limit, withinMs }: RepairStatus["reboots"]): string =>
    `${used} of at most ${limit} within ${formatDuration(withinMs)}`;
  const head = table([
    ["Mode", describeMode(status)],
    ...haltRows(status),
    ["Drained", `${status.drained.used} of at most ${status.drained.limit}`],
    ["Reboots", rate(status.reboots)],
    ["Power cycles", rate(status.powerCycles)],
  ]);
  if (status.nodes.length === 0) return [...head, "", "No node is being repaired."];
  const rows = status.nodes.map((node) => [node.node, node.phase, describeLadder(node), node.explanation]);
  return [...head, "", ...table([["NODE", "PHASE", "STEPS", "WHAT NOW"], ...rows])];
}

function describeLadder({ ladder }: NodeRepair): string {
  return ladder.map(({ step, state }) => (state === "ahead" ? step : `${step} (${state})`)).join(", ") || "-";
}
