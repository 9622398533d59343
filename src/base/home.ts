// Where Drover keeps its state and finds its configuration.

import { accessSync, constants, existsSync } from "node:fs";
import { homedir, hostname, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { codeOf, DroverError, messageOf } from "./errors.ts";
import { makeFolders } from "./files.ts";
import { withoutDomain } from "./hostlist.ts";

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

export function droverHome(): string {
  if (process.env.DROVER_HOME) return resolve(process.env.DROVER_HOME);
  if (isRoot()) return "/var/lib/drover";
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "drover");
}

const HOME_CAUSES: Readonly<Record<string, string>> = {
  EACCES: "permission denied",
  EROFS: "its file system is read-only",
  EEXIST: "it is a file",
  ENOTDIR: "a part of that path is a file",
};

/** For a command that writes there. */
export function makeHome(home: string): void {
  try {
    makeFolders(home, 0o700);
    accessSync(home, constants.W_OK);
  } catch (cause) {
    const why = HOME_CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause);
    const advice = `set DROVER_HOME to a folder that ${userName()} may write to`;
    throw new DroverError(`state cannot be kept in ${home}: ${why}; ${advice}`, { cause });
  }
}

/** Undefined where there is none, and the defaults hold. */
export function findConfigFile(home: string, given: string | undefined): string | undefined {
  return given ?? [join(home, "drover.yaml"), "/etc/drover/drover.yaml"].find((path) => existsSync(path));
}

/** What this machine is called in the batch system, unless its enrolment says otherwise. */
export function localNodeName(): string {
  return process.env.DROVER_NODE || process.env.SLURMD_NODENAME || withoutDomain(machineName());
}

/** Tells apart the machines that share a home. A Mac shares none, and takes a new host name from each network. */
export function machineName(): string {
  return process.platform === "darwin" ? "mac" : hostname();
}

export function shortHostname(): string {
  return withoutDomain(hostname());
}

export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name. This is how sudoers spells one.
    return `#${process.getuid?.()}`;
  }
}
