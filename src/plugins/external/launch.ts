// The words and the environment that start a plugin.

import { userInfo } from "node:os";
import { join, resolve } from "node:path";
import { DroverError } from "../../base/errors.ts";
import { packagePath } from "../../base/package.ts";
import { findProgram, SYSTEM_FOLDERS, searchPath } from "../../base/programs.ts";
import type { Launch } from "../../contracts/plugins.ts";
import { PRELOAD_WORDS, preloadEnvironment } from "./node-sdk.ts";

export interface Account {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
  readonly home: string;
}

export interface Placement {
  /** The plugin's folder, as an absolute path. It is the working directory too. */
  readonly dir: string;
  /** Only root can name another. Default: this process's own. */
  readonly account?: Account | undefined;
  /** Holds the Python package `drover`. Default: python/ in Drover's installation. */
  readonly sdkDir?: string | undefined;
  /** Searched for programs before any other folder. A test keeps its stand-ins there. */
  readonly programsDir?: string | undefined;
}

// RHEL 8 may have no other.
const PLATFORM_PYTHON = "/usr/libexec/platform-python";

export function argvOf(launch: Launch, placement: Placement): string[] {
  const { dir } = placement;
  switch (launch.kind) {
    case "python":
      return [findPython(), join(dir, launch.file)];
    case "node":
      return [process.execPath, ...PRELOAD_WORDS, join(dir, launch.file)];
    default: {
      const [name = "", ...words] = launch.argv;
      return [findOwnProgram(name, placement), ...words];
    }
  }
}

/** Nothing of Drover's own environment, which may hold a token, but where to find programs and Slurm. */
export function environmentOf(placement: Placement): NodeJS.ProcessEnv {
  const { account, sdkDir = packagePath("python") } = placement;
  const user = account?.name ?? ownName();
  return {
    PATH: foldersOf(placement).join(":"),
    HOME: account?.home ?? process.env.HOME ?? "/",
    USER: user,
    LOGNAME: user,
    LANG: "C.UTF-8",
    SLURM_CONF: process.env.SLURM_CONF,
    PYTHONPATH: sdkDir,
    PYTHONDONTWRITEBYTECODE: "1",
    PYTHONUNBUFFERED: "1",
    PYTHONIOENCODING: "utf-8",
    ...preloadEnvironment(placement.dir),
  };
}

export function systemProgram(name: string): string | undefined {
  return firstProgram(SYSTEM_FOLDERS.map((folder) => join(folder, name)));
}

function findPython(): string {
  const chosen = process.env.DROVER_PYTHON;
  const python = chosen
    ? findProgram(chosen)
    : (systemProgram("python3") ?? firstProgram([PLATFORM_PYTHON, "python3"]));
  if (python !== undefined) return python;
  throw new DroverError(chosen ? `DROVER_PYTHON names ${chosen}, which is no program` : "python3 is not installed");
}

function findOwnProgram(name: string, placement: Placement): string {
  const folders = name.includes("/") ? [placement.dir] : foldersOf(placement);
  const program = firstProgram(folders.map((folder) => resolve(folder, name)));
  if (program === undefined) throw new DroverError(`${name} is not installed or not executable`);
  return program;
}

function foldersOf({ account, programsDir }: Placement): readonly string[] {
  const usual = account ? SYSTEM_FOLDERS : searchPath();
  return programsDir === undefined ? usual : [programsDir, ...usual];
}

function firstProgram(candidates: readonly string[]): string | undefined {
  return candidates.map(findProgram).find((program) => program !== undefined);
}

function ownName(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no name.
    return undefined;
  }
}
