// What an administrator does for a process that PBS does not let change nodes.

import { hostname } from "node:os";
import { dirname } from "node:path";
import { userName } from "../../base/home.ts";
import { HELPER_PATH_FOLDERS, helperInstructions } from "../sudo-helper.ts";
import { findPbsProgram } from "./installation.ts";

const HELPER_FOLDERS = [...HELPER_PATH_FOLDERS, "/opt/pbs/bin"];

/** Commands and the sudo rule are whole lines. */
export function pbsInstructions(user: string, helper?: string): string[] {
  const lines = [
    ...operatorInstructions(user),
    "Or, where root is a PBS manager (as on the server's host), let it use the helper:",
    ...helperInstructions(user, helper),
  ];
  const settings = helperSettings();
  if (settings.length === 0) return lines;
  return [...lines, "As root, tell the helper where PBS is, in /etc/drover/helper.conf:", ...settings];
}

/** One line for a process that PBS has refused. */
export function howToGainPrivilege(whyNoHelper: string, helper: string | undefined): string {
  const user = userName();
  // Root is no exception: PBS trusts it only on the server's own host.
  if (process.getuid?.() === 0)
    return `root on this host is not a PBS operator. ${operatorInstructions(user).join(" ")}`;
  return `${user} is not a PBS operator, and ${whyNoHelper}. ${pbsInstructions(user, helper).join(" ")}`;
}

function operatorInstructions(user: string): string[] {
  return [
    `As a PBS manager, make ${user} an operator, with this host's name as the server resolves it:`,
    `qmgr -c 'set server operators += ${user}@${hostname()}'`,
  ];
}

/** What sudo's clean environment would hide from the helper. */
function helperSettings(): string[] {
  const settings: string[] = [];
  const program = findPbsProgram("pbsnodes");
  if (program !== undefined && !HELPER_FOLDERS.includes(dirname(program))) {
    settings.push(`PATH=${dirname(program)}:/usr/bin:/bin`);
  }
  if (process.env.PBS_CONF_FILE) settings.push(`PBS_CONF_FILE=${process.env.PBS_CONF_FILE}`);
  return settings;
}
