// What makes a job interactive, and what a job gives up or takes when it shares an allocation.

import { CONSOLE_LABELS, type ConsoleLabel, type Payload } from "../../contracts/job-spec.ts";
import type { Description } from "./description.ts";
import { hasJobType } from "./job-type.ts";
import { fail, quote } from "./source.ts";

type Interaction = Pick<Payload, "console" | "performanceLoss">;

const ONLY_INTERACTIVE = 'is ignored: it is for a job of JobType = "Interactive"';

/** The console is a terminal until whoever submits the job knows better. */
export function readInteraction(job: Description, launch: Payload["launch"]): Interaction {
  const interaction: Interaction = {};
  const performanceLoss = readPerformanceLoss(job);
  if (performanceLoss !== undefined) interaction.performanceLoss = performanceLoss;
  if (isInteractive(job)) interaction.console = { terminal: true, label: readLabel(job, launch) };
  else if (job.get("ConsoleLabel")) job.warn("ConsoleLabel", `ConsoleLabel ${ONLY_INTERACTIVE}`);
  return interaction;
}

export function readWait(job: Description): boolean {
  const wait = job.flag("WaitForSlots");
  if (wait === undefined || isInteractive(job)) return wait ?? false;
  job.warn("WaitForSlots", `WaitForSlots ${ONLY_INTERACTIVE}`);
  return false;
}

function isInteractive(job: Description): boolean {
  const flag = job.flag("Interactive");
  if (!hasJobType(job, "interactive")) return flag ?? false;
  if (flag === false) fail(job.at("Interactive"), "Interactive = false contradicts JobType");
  return true;
}

function readLabel(job: Description, launch: Payload["launch"]): ConsoleLabel {
  const written = job.text("ConsoleLabel")?.trim() ?? "none";
  const label = CONSOLE_LABELS.find((each) => each === written.toLowerCase());
  if (label === undefined) {
    fail(job.at("ConsoleLabel"), `ConsoleLabel: expected "rank", "subjob" or "none", found ${quote(written)}`);
  }
  if (label === "none" || launch !== "once") return label;
  job.warn("ConsoleLabel", "ConsoleLabel is ignored: only an MPI job has ranks");
  return "none";
}

function readPerformanceLoss(job: Description): number | undefined {
  const value = job.get("PerformanceLoss")?.value;
  if (value === undefined) return undefined;
  const percent = value.kind === "literal" ? /^\s*(100|\d\d?)\s*%\s*$/.exec(String(value.value))?.[1] : undefined;
  return percent === undefined ? job.integer("PerformanceLoss", 0, 100) : Number(percent);
}
