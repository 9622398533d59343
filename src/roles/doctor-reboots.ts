// What `drover doctor` says of the batch system's reboots, where a ladder has that step.

import { formatDuration } from "../base/units.ts";
import type { BatchSystem } from "../batch/batch-system.ts";
import { NO_REBOOT_PROGRAM, readRebootSettings } from "../batch/slurm/reboot-settings.ts";
import type { CheckStatus } from "../contracts/health.ts";
import type { RepairStep } from "../contracts/steps.ts";
import { deadlineOf } from "../repair/ladder.ts";
import type { Config } from "./config.ts";

export function rebootSteps({ checks, repair }: Config): RepairStep[] {
  const scopes = repair.checks ?? new Map<string, { steps?: RepairStep[] }>();
  const own = checks.filter(({ id }) => !scopes.get(id.toLowerCase())?.steps).flatMap((check) => check.repair);
  const given = [...scopes.values()].flatMap(({ steps = [] }) => steps);
  return [...own, ...given].filter(({ step }) => step === "reboot");
}

/** `ifBroken` is the status for what makes every reboot fail. */
export async function examineReboots(
  batch: BatchSystem,
  steps: readonly RepairStep[],
  ifBroken: CheckStatus,
): Promise<[CheckStatus, string]> {
  if (batch.name !== "slurm") {
    return ["ok", "no batch system reboots nodes here, so each node needs `agent.reboot` in its own drover.yaml"];
  }
  const { program, timeoutMs } = await readRebootSettings();
  const deadlineMs = Math.max(...steps.map(deadlineOf));
  const faults = program === undefined ? [NO_REBOOT_PROGRAM] : [];
  if (timeoutMs < deadlineMs) {
    faults.push(
      `Slurm gives up on a reboot after ${formatDuration(timeoutMs)}, but the step has ${formatDuration(deadlineMs)}. ` +
        `Set \`ResumeTimeout=${Math.ceil(deadlineMs / 1000)}\` in slurm.conf, or give the step a shorter deadline`,
    );
  }
  if (faults.length === 0) return ["ok", `Slurm runs ${program}, and waits long enough for the boot`];
  return [program === undefined ? ifBroken : "warning", faults.join("; ")];
}
