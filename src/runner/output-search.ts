// Finds the files that an output sandbox names. Whatever links a job has made, nothing outside its folder is found.

import { lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { fileNameMatcher, hasWildcards } from "../base/file-pattern.ts";
import { JOB_LIMITS, sandboxPath } from "../contracts/job-spec.ts";

export interface FoundOutputs {
  /** From each path within the folder to the plain file that it leads to. */
  readonly files: ReadonlyMap<string, string>;
  readonly warnings: readonly string[];
}

// Links among folders can multiply the paths to a few files without end.
const MAX_VISITS = 1_000_000;

class TooMany extends Error {}

/** `folder` is the real path that it had before the job ran, which may since have removed or replaced it. */
export function findOutputs(
  folder: string,
  patterns: readonly string[],
  limit: number = JOB_LIMITS.files,
): FoundOutputs {
  const search = new OutputSearch(folder, limit);
  // Those named in full come first, so that a wildcard cannot crowd them out.
  const ordered = [...patterns.filter((pattern) => !hasWildcards(pattern)), ...patterns.filter(hasWildcards)];
  try {
    for (const pattern of ordered) search.add(pattern);
  } catch (error) {
    if (!(error instanceof TooMany)) throw error;
    search.warnings.add(error.message);
  }
  return { files: search.files, warnings: [...search.warnings] };
}

class OutputSearch {
  readonly files = new Map<string, string>();
  readonly warnings = new Set<string>();
  private visits = 0;
  private hits = 0;

  constructor(
    private readonly root: string,
    private readonly limit: number,
  ) {}

  add(pattern: string): void {
    const before = this.hits;
    this.descend("", pattern.split("/"));
    if (this.hits > before) return;
    this.warnings.add(hasWildcards(pattern) ? `no output matches ${pattern}` : `the output ${pattern} was not made`);
  }

  private descend(folder: string, [pattern = "", ...rest]: readonly string[]): void {
    const names = hasWildcards(pattern) ? this.namesIn(folder).filter(fileNameMatcher(pattern)) : [];
    // A file may really be called `data[1]`.
    if (!names.includes(pattern) && this.isPresent(join(folder, pattern))) names.push(pattern);
    for (const name of names) {
      const path = join(folder, name);
      if (rest.length === 0) this.take(path, false);
      else if (this.resolve(path)?.isFolder) this.descend(path, rest);
    }
  }

  /** A folder stands for all the files in it. */
  private take(path: string, isWithinFolder: boolean): void {
    this.hits++;
    const target = this.resolve(path);
    if (!target) return;
    if (!target.isFolder) {
      this.keep(path, target.real);
    } else if (isWithinFolder && lstatSync(join(this.root, path)).isSymbolicLink()) {
      this.leaveOut(path, "it is a link to a folder");
    } else {
      for (const name of this.namesIn(path)) this.take(join(path, name), true);
    }
  }

  private keep(path: string, real: string): void {
    if (this.files.size >= this.limit && !this.files.has(path)) {
      throw new TooMany(`only the first ${this.limit} outputs are kept; pack many files into an archive`);
    }
    this.files.set(path, real);
  }

  private resolve(path: string): { real: string; isFolder: boolean } | undefined {
    if (++this.visits > MAX_VISITS) throw new TooMany(`the search for outputs stopped after ${MAX_VISITS} names`);
    try {
      if (!sandboxPath.safeParse(path).success) throw new Error("its name is too long, or has control characters");
      if (!this.isPresent(path)) throw new Error("its name is not UTF-8");
      if (!statSync(join(this.root, path), { throwIfNoEntry: false })) throw new Error("it is a link to nothing");
      const real = realpathSync.native(join(this.root, path));
      if (!`${real}/`.startsWith(`${this.root}/`)) throw new Error("it is a link that leads out of the job's folder");
      const status = statSync(real);
      if (!status.isFile() && !status.isDirectory()) throw new Error("it is not a plain file");
      return { real, isFolder: status.isDirectory() };
    } catch (error) {
      this.leaveOut(path, messageOf(error));
      return undefined;
    }
  }

  private namesIn(folder: string): string[] {
    try {
      return readdirSync(join(this.root, folder)).sort();
    } catch (error) {
      this.leaveOut(folder || ".", messageOf(error));
      return [];
    }
  }

  private isPresent(path: string): boolean {
    try {
      return lstatSync(join(this.root, path), { throwIfNoEntry: false }) !== undefined;
    } catch {
      return false;
    }
  }

  private leaveOut(path: string, why: string): void {
    this.warnings.add(`${path} is left out of the output: ${why}`);
  }
}
