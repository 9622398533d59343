// Output that stays at the site under a name, and the links by which later jobs read it.

import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { codeOf, DroverError, messageOf } from "../../base/errors.ts";
import { writeFileAtomic } from "../../base/files.ts";
import { readJsonFile } from "../../base/json-file.ts";
import type { JobData } from "../../contracts/job-spec.ts";
import { removeTree } from "../remove-tree.ts";
import { filesAt } from "./places.ts";

const about = z.object({ bytes: z.number(), job: z.string(), time: z.iso.datetime() });
type About = z.infer<typeof about>;
type Named = JobData["siteOutputs"][number];

const WRITABLE = 0o222;

/** Undefined unless both it and its description are there. */
export function readSiteOutput(outputs: string, name: string): (About & { path: string }) | undefined {
  const path = join(outputs, name, "content");
  try {
    const found = existsSync(path) ? readJsonFile(join(outputs, name, "about.json"), about) : undefined;
    return found && { ...found, path };
  } catch {
    return undefined;
  }
}

export function linkSiteInput(outputs: string, { name, path }: Named, cwd: string): void {
  const found = readSiteOutput(outputs, name);
  if (found === undefined) throw new DroverError(`SiteInput: ${name} is no longer at this site`);
  try {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    symlinkSync(found.path, join(cwd, path));
  } catch (cause) {
    const why = codeOf(cause) === "EEXIST" ? "an input has that name" : messageOf(cause);
    throw new DroverError(`SiteInput: ${name} cannot be put at ${path}: ${why}`, { cause });
  }
}

export interface Leaving extends Omit<About, "bytes"> {
  readonly cwd: string;
  /** The job's folder must still have it afterwards. */
  readonly isNeeded: boolean;
}

/** It appears whole, in the place of any that had the name. */
export function leaveSiteOutput(outputs: string, { name, path }: Named, { cwd, isNeeded, ...origin }: Leaving): void {
  if (!existsSync(join(cwd, path))) throw new DroverError("the job has not made it");
  const source = realpathSync(join(cwd, path));
  if (!source.startsWith(`${cwd}/`)) throw new DroverError("it is a link that leads out of the job's folder");
  mkdirSync(outputs, { recursive: true, mode: 0o700 });
  const drafts = mkdtempSync(join(outputs, ".draft-"));
  try {
    const draft = join(drafts, "new");
    const content = join(draft, "content");
    mkdirSync(draft);
    if (isNeeded || !moved(source, content)) cpSync(source, content, { recursive: true, verbatimSymlinks: true });
    let bytes = 0;
    for (const file of filesAt(content)) {
      chmodSync(file.path, file.mode & ~WRITABLE);
      bytes += file.bytes;
    }
    writeFileAtomic(join(draft, "about.json"), JSON.stringify({ ...origin, bytes }));
    replace(join(outputs, name), draft, drafts);
  } finally {
    removeTree(drafts);
  }
}

function moved(from: string, to: string): boolean {
  try {
    renameSync(from, to);
    return true;
  } catch (error) {
    if (codeOf(error) === "EXDEV" || codeOf(error) === "EACCES") return false;
    throw error;
  }
}

/** Another job may be leaving the same name. The last one counts. */
function replace(target: string, draft: string, aside: string): void {
  for (let round = 0; ; round++) {
    try {
      renameSync(draft, target);
      return;
    } catch (error) {
      if (codeOf(error) !== "ENOTEMPTY" && codeOf(error) !== "EEXIST") throw error;
    }
    try {
      renameSync(target, join(aside, `old-${round}`));
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
  }
}
