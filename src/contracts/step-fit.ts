// Whether a step can work for a check. The head asks when it reads its configuration, and the node before it acts.

import { PLUGIN_NAME } from "./plugin-protocol.ts";
import type { CheckSubject } from "./step-site.ts";
import { LOCAL_STEPS, type RepairStep } from "./steps.ts";

type Step = Pick<RepairStep, "step" | "service" | "options" | "command" | "plugin" | "clears" | "jobs" | "grace">;

const STEPS_OF_KEY = {
  service: ["restart-service", "start-service", "stop-service"],
  options: ["mount", "remount", "renice-process", "plugin"],
  command: ["run-command"],
  plugin: ["plugin"],
};
const SERVICE_NAME = /^\w[\w.@:+-]{0,200}$/;
const NO_SERVICE = /\.(target|mount|automount|swap|slice|scope|device)$/;
const STOPS_THE_MACHINE =
  /^(systemd-)?(halt|poweroff|(soft-)?reboot|shutdown|kexec|exit|suspend.*|hibernate|hybrid-sleep|rescue|emergency|single|killprocs|sendsigs|umount\w+)(\.service|\.sh)?$/;

/** Undefined if it can. */
export function whyUnfit(given: Step, subject: CheckSubject): string | undefined {
  const { step, options } = given;
  for (const key of ["service", "options", "command", "plugin"] as const) {
    const steps = STEPS_OF_KEY[key];
    if (given[key] !== undefined && !steps.includes(step)) return `${key} is for ${steps.join(", ")}, not for ${step}`;
  }
  if (given.clears && !LOCAL_STEPS.some((local) => local === step))
    return `clears is for steps on the node, not for ${step}`;
  if (given.grace && given.jobs !== "requeue" && given.jobs !== "cancel") {
    return "grace needs jobs: requeue or jobs: cancel, since no job is ended otherwise";
  }
  switch (step) {
    case "restart-service":
    case "start-service":
    case "stop-service":
      return whyNoService(step, given.service ?? subject.service);
    case "kill-process":
    case "kill-parent":
    case "renice-process":
      if (subject.blames !== "processes") {
        return `${step} needs a check that names processes: runaway, stray, or process with max`;
      }
      return /^\+?(1?\d|20)$/.test(options ?? "0") ? undefined : `the options of ${step} are a niceness from 0 to 20`;
    case "mount":
    case "remount":
      if (subject.mount === undefined && (step === "mount" || subject.blames !== "mounts")) {
        return `${step} needs a filesystem or nfs check with a mount`;
      }
      return /^\w[^\s\p{Cc}]{0,999}$/u.test(options ?? "rw") ? undefined : "expected mount options such as rw,hard";
    case "reset-gpu":
      return subject.blames === "gpus" ? undefined : "reset-gpu needs a gpu or kernel-log check";
    case "run-command":
      return given.command?.trim() ? undefined : "run-command needs a command: { step: run-command, command: ... }";
    case "plugin":
      return PLUGIN_NAME.test(given.plugin ?? "") ? undefined : "expected an effector plugin's name, as in plugin:NAME";
    default:
      return undefined;
  }
}

function whyNoService(step: string, service: string | undefined): string | undefined {
  if (service === undefined) return `this check names no service; write { step: ${step}, service: NAME }`;
  if (!SERVICE_NAME.test(service) || NO_SERVICE.test(service)) {
    return `${JSON.stringify(service.slice(0, 60))} is not the name of a service; write { step: ${step}, service: NAME }`;
  }
  return STOPS_THE_MACHINE.test(service) ? `${service} would stop the machine; use the step reboot` : undefined;
}
