// Files and programs of a machine, for the inventory. What is absent is undefined; what cannot be read throws.

import { readdir, readFile, realpath } from "node:fs/promises";
import { basename, join } from "node:path";
import { describeFailure, runCommand } from "../../../base/command.ts";
import { codeOf } from "../../../base/errors.ts";
import { isRoot } from "../../../base/home.ts";
import { compareNodeNames } from "../../../base/hostlist.ts";
import { SYSTEM_FOLDERS, searchPath, whyNotRootOwned } from "../../../base/programs.ts";
import { matchesWildcard } from "../../../base/wildcard.ts";

export interface RunOptions {
  /** Whether an exit with an error is an answer all the same. */
  readonly accept?: (status: number, stderr: string) => boolean;
  /** A folder of its shared libraries, if it exists. */
  readonly libraries?: string;
}

const PROGRAM_TIMEOUT_MS = 15_000;

export class Probe {
  /** `root` is "/", or a folder that stands for it. Every other path is absolute, and taken below it. */
  constructor(private readonly root: string) {}

  async text(path: string): Promise<string | undefined> {
    return (await unlessAbsent(readFile(join(this.root, path), "utf8")))?.trim();
  }

  bytes(path: string): Promise<Buffer | undefined> {
    return unlessAbsent(readFile(join(this.root, path)));
  }

  /** With `nvme2` before `nvme10`. */
  async names(folder: string): Promise<string[]> {
    return ((await unlessAbsent(readdir(join(this.root, folder)))) ?? []).sort(compareNodeNames);
  }

  /** Where the path leads in the end, for telling whether two are the same. */
  target(path: string): Promise<string | undefined> {
    return unlessAbsent(realpath(join(this.root, path)));
  }

  async has(path: string): Promise<boolean> {
    return (await this.target(path)) !== undefined;
  }

  async driverOf(device: string): Promise<string | undefined> {
    const target = await this.target(`${device}/driver`);
    return target && basename(target);
  }

  /** The paths that exist and match. A `*` stays within one name. */
  async expand(pattern: string): Promise<string[]> {
    let paths = [""];
    for (const part of pattern.split("/").filter(Boolean)) {
      const longer: string[] = [];
      for (const path of paths) {
        if (part.includes("*")) {
          const names = (await this.names(`${path}/`)).filter((name) => matchesWildcard(part, name));
          longer.push(...names.map((name) => `${path}/${name}`));
        } else if (await this.has(`${path}/${part}`)) longer.push(`${path}/${part}`);
      }
      paths = longer;
    }
    return paths;
  }

  async program(name: string, moreFolders: readonly string[] = []): Promise<string | undefined> {
    for (const folder of [...searchPath(), ...moreFolders]) {
      // Another user's folder in the PATH is no reason to give up.
      if (await this.has(`${folder}/${name}`).catch(() => false)) return `${folder}/${name}`;
    }
    return undefined;
  }

  /** Gives its output. Root runs only what nobody else can replace. */
  async run(program: string, words: readonly string[], { accept, libraries }: RunOptions = {}): Promise<string> {
    const path = join(this.root, program);
    const folder = libraries && (await this.target(libraries));
    const distrust = isRoot() ? (whyNotRootOwned(path) ?? (folder && whyNotRootOwned(folder))) : undefined;
    if (distrust !== undefined) throw new Error(`${basename(program)} is not run, since ${distrust}`);
    const result = await runCommand([path, ...words], {
      timeoutMs: PROGRAM_TIMEOUT_MS,
      cwd: "/",
      env: { LC_ALL: "C", PATH: SYSTEM_FOLDERS.join(":"), LD_LIBRARY_PATH: folder },
    });
    if (result.kind !== "exited" || (result.status !== 0 && !accept?.(result.status, result.stderr))) {
      throw new Error(describeFailure(basename(program), result));
    }
    if (result.truncated) throw new Error(`${basename(program)} printed more than 1 MiB`);
    return result.stdout || result.stderr;
  }
}

async function unlessAbsent<Found>(work: Promise<Found>): Promise<Found | undefined> {
  try {
    return await work;
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** The value of a line such as `model name : Xeon`. */
export function labelled(text: string | undefined, label: string): string | undefined {
  for (const line of text?.split("\n") ?? []) {
    const colon = line.indexOf(":");
    if (colon > 0 && line.slice(0, colon).trim() === label) return line.slice(colon + 1).trim();
  }
  return undefined;
}
