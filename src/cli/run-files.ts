// Which files of this machine `drover run` sends with its command.

import { existsSync, type Stats, statSync } from "node:fs";
import { basename, isAbsolute, posix, resolve } from "node:path";
import { InputError } from "../base/errors.ts";
import { hasWildcards } from "../base/file-pattern.ts";
import { findProgram } from "../base/programs.ts";
import { oneLine } from "../base/text.ts";
import { type JobCommand, sandboxPath } from "../contracts/job-spec.ts";
import type { InputPattern } from "../jobs/jdl/sandbox.ts";

export interface SentCommand {
  /** As the site will run it. */
  readonly command: JobCommand;
  readonly inputs: InputPattern[];
  /** The inputs that nobody has listed. */
  readonly named: string[];
}

const ANYONE_EXECUTES = 0o111;

/** `listed` is undefined for the files that the command names, and false for none. */
export function withFiles(
  words: readonly string[],
  listed: readonly string[] | false | undefined,
  cwd: string,
): SentCommand {
  const [typed = "", ...rest] = words;
  const program = isLocalProgram(typed, cwd) ? inputOf(typed, cwd) : undefined;
  const named = listed === undefined ? namedFiles(rest, cwd).filter((path) => path !== program?.arrivesAs) : [];
  for (const path of listed || []) {
    if (path !== "" && (hasWildcards(path) || existsSync(resolve(cwd, path)))) continue;
    throw new InputError(`--input: there is no "${oneLine(path, 200)}"`);
  }
  const others = [...(listed || []), ...named].map((path) => inputOf(path, cwd));
  return {
    command: { executable: program?.arrivesAs ?? typed, arguments: rest },
    inputs: program ? [program, ...others] : others,
    named,
  };
}

/** An absolute path is the site's. So is a bare name, unless it is a program in this folder and not on the PATH. */
function isLocalProgram(typed: string, cwd: string): boolean {
  if (typed === "" || isAbsolute(typed)) return false;
  const status = statusOf(resolve(cwd, typed));
  if (!typed.includes("/")) {
    return status?.isFile() === true && (status.mode & ANYONE_EXECUTES) !== 0 && findProgram(typed) === undefined;
  }
  if (status?.isFile()) return true;
  const cause = status ? "is not a file" : "is not here; for a program at the site, give its absolute path";
  throw new InputError(`${oneLine(typed, 200)} ${cause}`);
}

/** Plain files under this folder, as a whole word or after `--option=`. */
function namedFiles(words: readonly string[], cwd: string): string[] {
  const paths = words.map((word) => posix.normalize(word.replace(/^--?\w[\w-]*=/, "")));
  return [...new Set(paths)].filter(
    (path) => sandboxPath.safeParse(path).success && statusOf(resolve(cwd, path))?.isFile(),
  );
}

/** What lies under this folder keeps its path, so that the command finds it. Anything else arrives under its name. */
function inputOf(typed: string, cwd: string): InputPattern & { arrivesAs: string } {
  const path = posix.normalize(typed).replace(/(.)\/$/, "$1");
  const whole = resolve(cwd, path === "." ? "*" : path);
  const folder = posix.dirname(path);
  const within = sandboxPath.safeParse(folder).success && !hasWildcards(folder) ? folder : ".";
  const arrivesAs = posix.join(within, basename(whole));
  const source = { name: "", text: "", folders: [cwd], isCommandLine: true };
  const name = arrivesAs.split("/")[0] ?? "";
  return { pattern: whole.replaceAll("$", "\\$"), name, within, arrivesAs, place: { source, offset: 0 } };
}

function statusOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}
