// The files that a script names. Under sbatch it would find them in its folder, so they are sent with it.

import { readdirSync, type Stats, statSync } from "node:fs";
import { join, posix } from "node:path";
import { fileNameMatcher, hasWildcards } from "../../base/file-pattern.ts";
import { sandboxPath } from "../../contracts/job-spec.ts";
import type { Description } from "../jdl/description.ts";
import type { InputPattern } from "../jdl/sandbox.ts";
import { fail, type Place, type Source } from "../jdl/source.ts";
import type { Directive } from "./directives.ts";

export interface ScriptFiles {
  readonly inputs: InputPattern[];
  /** Folders that are here, and in which the script names a file that is not: it counts on them to write there. */
  readonly folders: string[];
}

const MOST = { words: 20_000, "words with wildcards": 500, files: 1000 } as const;
const MAX_WORD_LENGTH = 1024;
const TASK = "_PARAM_";
/** A word, and what stands before it where that tells what it is. */
const WORD = /(>[>|]?[ \t]*|\b(?:cd|pushd)[ \t]+)?((?:"[^"\n]{0,1024}"|'[^'\n]{0,1024}'|[^\s"'`;|&<>()=,])+)/g;

/** Without comments. */
export function commandsOf(script: string): string {
  return script.replace(/(^|[ \t\ufeff])#.*/gm, "");
}

/** Relative paths, perhaps with wildcards and the array's placeholder. One that ends in / may be a folder. */
export function namedPaths(commands: string, options: ReadonlyMap<string, Directive>, source: Source): string[] {
  const chdir = options.get("chdir")?.value ?? ".";
  const input = options.get("input")?.value ?? "";
  const paths = new Set([input, `${chdir}/`].map(plainPath));
  // With --chdir, its paths are those of that folder, which is sent whole or is at the site.
  for (const [, before = "", word = ""] of posix.join(chdir, ".") === "." ? wordsIn(commands) : []) {
    if (word.length > MAX_WORD_LENGTH) continue;
    const path = plainPath(withoutVariables(word, options.has("array")) + (/^[cp]/.test(before) ? "/" : ""));
    // Of a file that is written, only the folder is needed.
    paths.add(before.startsWith(">") ? path && `>${path}` : path);
  }
  const named = [...paths].filter((path) => path !== undefined);
  limit(named, "words", source);
  limit(named.filter(hasWildcards), "words with wildcards", source);
  const present = named.filter((path) => path.includes(TASK) || isOfUse(path, source));
  limit(present, "files", source);
  return present;
}

function limit(paths: readonly string[], kind: keyof typeof MOST, source: Source): void {
  if (paths.length <= MOST[kind]) return;
  const advice = "list its inputs in #DROVER InputSandbox";
  fail({ source, offset: 1 }, `the search for the script's files stops at ${MOST[kind]} ${kind}; ${advice}`);
}

/** What is in quotes may be one name, or a command with several. */
function* wordsIn(commands: string): Generator<RegExpExecArray> {
  for (const match of commands.matchAll(WORD)) {
    yield match;
    const [, , word = ""] = match;
    if (/[\s(`]/.test(word)) yield* word.replace(/["']/g, "").matchAll(WORD);
  }
}

function withoutVariables(word: string, isArray: boolean): string {
  const bare = word.replace(/["']/g, "").replace(/^\$\{?(SLURM_SUBMIT_DIR|PWD)\}?\//, "./");
  const numbered = isArray ? bare.replace(/\$(SLURM_ARRAY_TASK_ID\b|\{SLURM_ARRAY_TASK_ID\})/g, TASK) : bare;
  // One that starts with a variable may be anywhere.
  return numbered.startsWith("$") ? "" : numbered.replace(/\$(\w+|\{[^}]{0,100}\})/g, "*");
}

function plainPath(word: string): string | undefined {
  const path = posix.normalize(word);
  const saysEnough = /[\p{L}\d]/u.test(path) && !/^~|[$\\]/.test(path);
  if (!saysEnough || !sandboxPath.safeParse(path.replace(/\/$/, "")).success) return undefined;
  // A bare word such as `data` is too often not the folder of that name.
  return word.startsWith("./") && !path.includes("/") ? `./${path}` : path;
}

function isOfUse(path: string, source: Source): boolean {
  const { inputs, folders } = look([path], { source, offset: 1 });
  return inputs.length + folders.length > 0;
}

/** The script itself, and what is here of its paths. Nothing is opened. A parent's file replaces an old one here. */
export function scriptFiles(
  job: Description,
  listed: readonly InputPattern[],
  received: readonly InputPattern[],
): ScriptFiles {
  const place = job.at("Executable");
  const script = posix.basename(job.text("Executable") ?? "");
  const paths = job.texts("BatchFiles").map(({ text }) => text);
  const { inputs, folders } = look(paths, place);
  const own = { pattern: script.replaceAll("$", "\\$"), name: script, place };
  const taken = new Set([
    script,
    job.text("StdOutput"),
    job.text("StdError"),
    ...[...listed, ...received].map(({ name }) => name),
  ]);
  const isListed = listed.some(({ name }) => name === script);
  return { inputs: [...(isListed ? [] : [own]), ...listed, ...inputs.filter(({ name }) => !taken.has(name))], folders };
}

/** The tasks of an array ask for mostly the same paths. */
const seen = new WeakMap<Source, Map<string, ScriptFiles>>();

function look(paths: readonly string[], place: Place): ScriptFiles {
  const known = seen.get(place.source) ?? new Map<string, ScriptFiles>();
  seen.set(place.source, known);
  const found = paths.map((path) => {
    const files = known.get(path) ?? lookFor(path, place);
    known.set(path, files);
    return files;
  });
  const inputs = new Map(found.flatMap((files) => files.inputs).map((input) => [input.pattern, input]));
  return { inputs: [...inputs.values()], folders: [...new Set(found.flatMap(({ folders }) => folders))] };
}

function lookFor(written: string, place: Place): ScriptFiles {
  // sbatch is often run from above the script's folder. Text that was sent to a head has no folder at all.
  const roots = place.source.folders.length === 0 ? [] : [...place.source.folders, process.cwd()];
  const path = written.replace(/^>?(\.\/)?|\/$/g, "");
  const within = posix.dirname(path);
  const mayBeFolder = written.includes("/");
  const root = written.startsWith(">") ? undefined : roots.find((each) => holds(each, path, mayBeFolder));
  if (root !== undefined) {
    const pattern = root === roots[0] ? path : join(root, path).replaceAll("$", "\\$");
    return { inputs: [{ pattern, name: path.split("/")[0] ?? "", within, place }], folders: [] };
  }
  const isHere = (folder: string): boolean => roots.some((each) => statusOf(join(each, folder))?.isDirectory());
  const folder = mayBeFolder ? [path, within].find((each) => each !== "." && isHere(each)) : undefined;
  return { inputs: [], folders: folder === undefined ? [] : [folder] };
}

/** A wildcard counts only in the last part. */
function holds(root: string, path: string, mayBeFolder: boolean): boolean {
  const status = statusOf(join(root, path));
  if (status) return status.isFile() || (mayBeFolder && namesIn(join(root, path)).length > 0);
  const name = posix.basename(path);
  return hasWildcards(name) && namesIn(join(root, posix.dirname(path))).some(fileNameMatcher(name));
}

function statusOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
