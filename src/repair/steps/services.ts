// Starts, stops and restarts a service: through systemd, or else its init script.

import { existsSync } from "node:fs";
import { describeFailure } from "../../base/command.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import { readFileIfPresent } from "../../base/files.ts";
import { isRoot } from "../../base/home.ts";
import { findProgram } from "../../base/programs.ts";
import { type Attempt, needRoot, notRoot, worked } from "./attempt.ts";

type Verb = "restart" | "start" | "stop";

const DONE: Readonly<Record<Verb, string>> = { restart: "restarted", start: "started", stop: "stopped" };

/** Daemons whose service has another name on some systems. */
const OTHER_NAMES = new Map([
  ["sshd", "ssh"],
  ["munged", "munge"],
  ["rsyslogd", "rsyslog"],
  ["chronyd", "chrony"],
  ["ntpd", "ntp"],
  ["crond", "cron"],
  ["cron", "crond"],
  ["automount", "autofs"],
  ["gmond", "ganglia-monitor"],
  ["nv-fabricmanager", "nvidia-fabricmanager"],
  ["nv-hostengine", "nvidia-dcgm"],
]);

export async function controlService(verb: Verb, given: string, attempt: Attempt): Promise<string> {
  const name = given.replace(/\.service$/, "");
  const names = [name, OTHER_NAMES.get(name)].filter((one) => one !== undefined);
  const unit = await findUnit(names, attempt);
  if (unit !== undefined) {
    await controlUnit(verb, unit, attempt);
    return `${DONE[verb]} ${unit}`;
  }
  const found = names.find((one) => existsSync(`/etc/init.d/${one}`));
  if (found === undefined) throw noSuchService(names, `there is no systemd, and /etc/init.d has no`);
  needRoot(`${verb} ${found}`);
  const script = await attempt.site.program(`/etc/init.d/${found}`);
  await attempt.run(findProgram("service") === undefined ? [script, verb] : ["service", found, verb]);
  return `${DONE[verb]} ${found} by its init script`;
}

/** Undefined where systemd does not run. */
async function findUnit(names: readonly string[], attempt: Attempt): Promise<string | undefined> {
  const booted = existsSync("/run/systemd/system");
  if (!booted && findProgram("systemctl") === undefined) return undefined;
  for (const name of names) {
    const unit = name.endsWith(".socket") ? name : `${name}.service`;
    const answer = await attempt.try(["systemctl", "show", "--property=Id,LoadState", unit]);
    // In a chroot, systemctl says that it ignores the command, and succeeds.
    if (!worked(answer) || /ignoring/i.test(answer.stderr)) {
      if (booted) throw new DroverError(describeFailure("systemctl", answer));
      return undefined;
    }
    if (!/^LoadState=not-found$/m.test(answer.stdout)) return /^Id=(\w\S*)$/m.exec(answer.stdout)?.[1] ?? unit;
  }
  throw noSuchService(names, "systemd knows no service");
}

async function controlUnit(verb: Verb, unit: string, attempt: Attempt): Promise<void> {
  const ownGroups = (readFileIfPresent("/proc/self/cgroup") ?? "").split("\n");
  if (verb !== "start" && ownGroups.some((line) => line.endsWith(`/${unit}`))) {
    throw new DroverError(`${unit} is left alone: Drover itself runs in it`);
  }
  // A unit that has crashed too often refuses to start until this is done.
  if (verb !== "stop") await attempt.try(["systemctl", "--no-ask-password", "reset-failed", unit]);
  try {
    await attempt.run(["systemctl", "--no-ask-password", verb, unit]);
  } catch (error) {
    // It was worth trying: polkit may allow it.
    throw isRoot() ? error : new DroverError(`${notRoot()}, and ${messageOf(error)}`);
  }
}

function noSuchService(names: readonly string[], where: string): DroverError {
  return new DroverError(`${where} ${names.join(" or ")}; give the step the right name as \`service\``);
}
