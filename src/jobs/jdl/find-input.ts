// Finds the files that one entry of InputSandbox stands for: variables, wildcards and whole folders.

import { readdir, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, isAbsolute, join } from "node:path";
import { codeOf, messageOf } from "../../base/errors.ts";
import { fileNameMatcher, hasWildcards } from "../../base/file-pattern.ts";
import { FILE_CAUSES } from "../../base/text-file.ts";
import { JOB_LIMITS, sandboxPath } from "../../contracts/job-spec.ts";
import type { InputPattern } from "./sandbox.ts";
import { fail, type Place, quote } from "./source.ts";

export interface Found {
  /** In the job's folder. */
  readonly path: string;
  readonly localPath: string;
  readonly executable: boolean;
  readonly place: Place;
}

const MAX_NAMES = 1_000_000;
const MAX_FOLDERS = 10_000;
const OWNER_EXECUTES = 0o100;

export async function findInput(
  { pattern, place, within = "." }: InputPattern,
  env: NodeJS.ProcessEnv,
): Promise<Found[]> {
  const path = withVariables(pattern, place, env);
  const { folders } = place.source;
  if (folders.length === 0) fail(place, "InputSandbox: this description came from no file, so none is opened for it");
  const search = new Search(place);
  for (const folder of isAbsolute(path) ? ["/"] : folders) {
    const matches = await search.matching(folder, path);
    for (const match of matches) await search.collect(match, join(within, basename(match)), []);
    if (search.found.length > 0) return search.found;
    if (matches.length > 0) fail(place, `InputSandbox: ${quote(path)} holds no file, and empty folders are not sent`);
  }
  const where = isAbsolute(path) ? "" : ` in ${folders.join(" or ")}`;
  return fail(place, `InputSandbox: ${hasWildcards(path) ? "nothing matches" : "there is no"} ${quote(path)}${where}`);
}

function withVariables(pattern: string, place: Place, env: NodeJS.ProcessEnv): string {
  const expanded = pattern.replace(/\\\$|\$([A-Za-z_]\w*)|\$\{(\w+)\}/g, (_, bare?: string, braced?: string) => {
    const name = bare ?? braced;
    if (name === undefined) return "$";
    // An empty one would turn $DATA/* into /*.
    return (Object.hasOwn(env, name) && env[name]) || fail(place, `InputSandbox: the variable ${name} is not set`);
  });
  return expanded.startsWith("~/") ? join(env.HOME ?? homedir(), expanded.slice(2)) : expanded;
}

class Search {
  readonly found: Found[] = [];
  private namesRead = 0;
  private foldersRead = 0;

  constructor(private readonly place: Place) {}

  async matching(folder: string, pattern: string): Promise<string[]> {
    let paths = [folder];
    for (const part of pattern.split("/").filter((each) => each !== "")) {
      const next: string[][] = [];
      for (const path of paths) next.push(await this.matchingIn(path, part));
      paths = next.flat();
    }
    return paths;
  }

  /** A file, or all that is in a folder. Links are followed, since the site has nothing for them to point at. */
  async collect(localPath: string, path: string, above: readonly string[]): Promise<void> {
    const { place } = this;
    const failed = (error: unknown): never => unreadable(place, localPath, error);
    if (!sandboxPath.safeParse(path).success) {
      fail(place, `InputSandbox: the name ${quote(path)} is too long, or has a control character`);
    }
    const status = await stat(localPath).catch(failed);
    if (status.isFile()) {
      this.found.push({ path, localPath, executable: (status.mode & OWNER_EXECUTES) !== 0, place });
      if (this.found.length > JOB_LIMITS.files) tooMany(place);
      return;
    }
    if (!status.isDirectory()) fail(place, `InputSandbox: ${localPath} is neither a file nor a folder`);
    const real = await realpath(localPath).catch(failed);
    if (above.includes(real)) fail(place, `InputSandbox: ${localPath} leads back to a folder that holds it`);
    for (const name of await this.namesIn(localPath)) {
      await this.collect(join(localPath, name), `${path}/${name}`, [...above, real]);
    }
  }

  private async matchingIn(folder: string, part: string): Promise<string[]> {
    // After a link, `..` is the parent of its target, as it is to every other program.
    const path = join(part === ".." ? await realpath(folder).catch(() => folder) : folder, part);
    // A name that is there counts as it stands, even with brackets in it.
    if (await stat(path).catch((error) => this.absent(path, error))) return [path];
    const names = hasWildcards(part) ? await this.namesIn(folder) : [];
    return names.filter(fileNameMatcher(part)).map((name) => join(folder, name));
  }

  private async namesIn(folder: string): Promise<string[]> {
    const names = (await readdir(folder).catch((error) => this.absent(folder, error))) ?? [];
    this.namesRead += names.length;
    if (this.namesRead > MAX_NAMES || ++this.foldersRead > MAX_FOLDERS) {
      fail(this.place, `InputSandbox: this reaches more than ${MAX_FOLDERS} folders or ${MAX_NAMES} names`);
    }
    return names.sort();
  }

  private absent(path: string, error: unknown): undefined {
    return ["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "") ? undefined : unreadable(this.place, path, error);
  }
}

export function unreadable(place: Place, path: string, error: unknown): never {
  return fail(place, `InputSandbox: ${path}: ${FILE_CAUSES[codeOf(error) ?? ""] ?? messageOf(error)}`);
}

export function tooMany(place: Place): never {
  return fail(place, `InputSandbox: more than ${JOB_LIMITS.files} files; pack them into an archive`);
}
