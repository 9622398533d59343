// How a process that is not root changes nodes: sudo lets it run libexec/drover-helper, and nothing else.

import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { describeFailure, type RunCommand } from "../base/command.ts";
import { DroverError } from "../base/errors.ts";
import { isRoot } from "../base/home.ts";
import { packagePath } from "../base/package.ts";
import { whyNotRootOwned } from "../base/programs.ts";
import { BATCH_DEADLINE_MS } from "./batch-system.ts";
import { succeeded } from "./commands.ts";

const INSTALLED_HELPER = "/usr/local/libexec/drover-helper";
export const HELPER_PATH_FOLDERS = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
// The helper never exits with this status.
const SUDO_REFUSED = 1;
// Rises with each new verb, here and in the helper.
const REVISION = "3";

export type HelperOutcome =
  | { readonly kind: "done" }
  /** It ran, or may have. `said` is all that it printed as errors. */
  | { readonly kind: "failed"; readonly cause: string; readonly said: string }
  /** It certainly did not run. */
  | { readonly kind: "unused"; readonly cause: string };

function ownHelper(): string {
  return packagePath("libexec", "drover-helper");
}

function helperPath(configured: string | undefined): string {
  if (configured !== undefined) return resolve(configured);
  return whyNotRootOwned(ownHelper()) === undefined ? ownHelper() : INSTALLED_HELPER;
}

/** The words that run the helper, also for root, who needs no sudo. Throws if the helper cannot be trusted. */
export function helperCommand(helper: string | undefined, words: readonly string[]): string[] {
  const path = helperPath(helper);
  const unsafe = whyNotRootOwned(path);
  if (unsafe !== undefined) throw new DroverError(`the helper cannot be used: ${unsafe}`);
  // In English, so that a refusal by sudo can be told from a failure after it.
  return [...(isRoot() ? [] : ["env", "LC_ALL=C", "sudo", "-n"]), path, ...words];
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
  const result = await run(["sudo", "-n", path, ...words], { env: { ...process.env, LC_ALL: "C" }, timeoutMs });
  if (succeeded(result)) return { kind: "done" };
  if (result.kind === "not-started" || (result.kind === "exited" && result.status === SUDO_REFUSED)) {
    return { kind: "unused", cause: describeFailure("sudo", result) };
  }
  const said = result.kind === "exited" ? result.stderr : "";
  const isOld = said.startsWith("drover-helper: usage:");
  return { kind: "failed", said, cause: isOld ? howToRenew(path) : describeFailure(path, result) };
}

/** Why the helper, which sudo does run, lacks verbs that this release uses. Undefined if it has them all. */
export async function whyOutdated(run: RunCommand, helper: string | undefined): Promise<string | undefined> {
  const helped = await runHelper(run, helper, ["revision", REVISION], BATCH_DEADLINE_MS);
  return helped.kind === "done" ? undefined : helped.cause;
}

/** What an administrator does so that `user` can run the helper. Commands and the rule are whole lines. */
export function helperInstructions(user: string, helper: string | undefined, needsSudo = true): string[] {
  const path = helperPath(helper);
  const lines: string[] = [];
  const unsafeFolder = whyNotRootOwned(nearestExisting(dirname(path)));
  if (unsafeFolder !== undefined)
    lines.push(`First give the helper a place that only root can change: ${unsafeFolder}.`);
  if (whyNotRootOwned(path) !== undefined) lines.push("As root, install the helper:", installCommand(path));
  if (needsSudo) lines.push("As root, add this line with `visudo -f /etc/sudoers.d/drover`:", sudoRule(user, path));
  return lines;
}

export function howToRenew(path: string): string {
  return `${path} is from an older release of Drover, and cannot do all that this one needs. As root, renew it: ${installCommand(path)}`;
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
