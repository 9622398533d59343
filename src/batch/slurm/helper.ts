// How a process that is not root changes nodes: sudo lets it run libexec/drover-helper, and nothing else.

import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, resolve } from "node:path";
import { describeFailure, type RunCommand, runCommand } from "../../base/command.ts";
import { messageOf } from "../../base/errors.ts";
import { packagePath } from "../../base/package.ts";
import { findProgram, whyNotRootOwned } from "../../base/programs.ts";
import { BATCH_DEADLINE_MS } from "../batch-system.ts";
import { query, slurmEnvironment, succeeded } from "./client.ts";

const INSTALLED_HELPER = "/usr/local/libexec/drover-helper";
const HELPER_PATH_FOLDERS = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
// The helper never exits with this status.
const SUDO_REFUSED = 1;

export type HelperOutcome =
  | { readonly kind: "done" }
  /** It ran, or may have. */
  | { readonly kind: "failed"; readonly cause: string }
  /** It certainly did not run. */
  | { readonly kind: "unused"; readonly cause: string };

function ownHelper(): string {
  return packagePath("libexec", "drover-helper");
}

function helperPath(configured: string | undefined): string {
  if (configured !== undefined) return resolve(configured);
  return whyNotRootOwned(ownHelper()) === undefined ? ownHelper() : INSTALLED_HELPER;
}

export async function runHelper(
  run: RunCommand,
  helper: string | undefined,
  words: readonly string[],
  timeoutMs: number,
): Promise<HelperOutcome> {
  if (process.getuid?.() === 0) return { kind: "unused", cause: "root needs no helper" };
  const path = helperPath(helper);
  const unsafe = whyNotRootOwned(path);
  if (unsafe !== undefined) return { kind: "unused", cause: `the helper cannot be used: ${unsafe}` };
  const result = await run(["sudo", "-n", path, ...words], { env: slurmEnvironment(), timeoutMs });
  if (succeeded(result)) return { kind: "done" };
  if (result.kind === "not-started" || (result.kind === "exited" && result.status === SUDO_REFUSED)) {
    return { kind: "unused", cause: describeFailure("sudo", result) };
  }
  return { kind: "failed", cause: describeFailure(path, result) };
}

/** What an administrator does so that `user` can drain and resume. Commands and the rule are whole lines. */
export function sudoInstructions(user: string, helper?: string): string[] {
  const path = helperPath(helper);
  const lines: string[] = [];
  const unsafeFolder = whyNotRootOwned(nearestExisting(dirname(path)));
  if (unsafeFolder !== undefined)
    lines.push(`First give the helper a place that only root can change: ${unsafeFolder}.`);
  if (whyNotRootOwned(path) !== undefined) lines.push("As root, install the helper:", installCommand(path));
  lines.push("As root, add this line with `visudo -f /etc/sudoers.d/drover`:", sudoRule(user, path));
  const settings = helperSettings();
  if (settings.length > 0)
    lines.push("As root, tell the helper where Slurm is, in /etc/drover/helper.conf:", ...settings);
  return lines;
}

/** One line for a process that Slurm has refused. */
export function howToGainPrivilege(whyNoHelper: string, helper: string | undefined): string {
  const user = userName();
  const steps = sudoInstructions(user, helper).join(" ");
  return `${user} is not a Slurm administrator, and ${whyNoHelper}. ${steps}`;
}

/** Why this process could not drain a node, or undefined if it could. Changes nothing. */
export async function checkPrivilege(helper?: string): Promise<string | undefined> {
  if (process.getuid?.() === 0) return undefined;
  const helped = await runHelper(runCommand, helper, ["check"], BATCH_DEADLINE_MS);
  if (helped.kind === "done") return undefined;
  if (helped.kind === "failed") return helped.cause;
  try {
    return (await administersSlurm()) ? undefined : howToGainPrivilege(helped.cause, helper);
  } catch (error) {
    return `${helped.cause}, and Slurm cannot say who administers it: ${messageOf(error)}`;
  }
}

async function administersSlurm(): Promise<boolean> {
  const config = await query(runCommand, ["scontrol", "show", "config"]);
  if (/^SlurmUser\s*= .*\((\d+)\)$/m.exec(config)?.[1] === String(process.getuid?.())) return true;
  if (!/^AccountingStorageType\s*= \S*slurmdbd$/m.test(config)) return false;
  const argv = ["sacctmgr", "--noheader", "--parsable2", "show", "user", `name=${userName()}`, "format=AdminLevel"];
  return (await query(runCommand, argv)).trim() === "Administrator";
}

/** What sudo's clean environment would hide from the helper. */
function helperSettings(): string[] {
  const settings: string[] = [];
  const scontrol = findProgram("scontrol");
  if (scontrol !== undefined && !HELPER_PATH_FOLDERS.includes(dirname(scontrol))) {
    settings.push(`PATH=${dirname(scontrol)}:/usr/bin:/bin`);
  }
  if (process.env.SLURM_CONF) settings.push(`SLURM_CONF=${process.env.SLURM_CONF}`);
  return settings;
}

function installCommand(path: string): string {
  const quoted = (word: string): string => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return `install -D -o root -g root -m 755 ${quoted(ownHelper())} ${quoted(path)}`;
}

function sudoRule(user: string, path: string): string {
  // Unquoted, a name in capitals is an alias, and much punctuation has a meaning.
  const who = /^([a-z_][\w.-]*|#\d+)$/.test(user) ? user : `"${user.replaceAll('"', '\\"')}"`;
  return `${who} ALL=(root) NOPASSWD: ${path.replace(/[\s,:=#\\]/g, "\\$&")}`;
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // No passwd entry; this is how sudoers spells a uid.
    return `#${process.getuid?.()}`;
  }
}
