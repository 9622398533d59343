// The files that mpi-start sources: the site's settings and hooks, and then the user's.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../../base/errors.ts";
import type { Setting } from "./request.ts";
import { textIn } from "./variables.ts";

export interface HookFiles {
  readonly present: readonly string[];
  /** The user's, if it is named but not there. The usual wrapper script names one whether or not the job has it. */
  readonly absent?: string;
}

export function hookFiles(variable: "I2G_MPI_PRE_RUN_HOOK" | "I2G_MPI_POST_RUN_HOOK", setting: Setting): HookFiles {
  const sites = siteFile("mpi-start.hooks.local", setting);
  const named = textIn(setting.env, variable);
  if (named === undefined) return { present: sites };
  const path = resolve(setting.cwd, named);
  return existsSync(path) ? { present: [...sites, path] } : { present: sites, absent: path };
}

export function settingsFiles(setting: Setting): string[] {
  const named = textIn(setting.env, "I2G_MPI_CONFIG");
  const own = named === undefined ? [] : [resolve(setting.cwd, named)];
  if (!own.every((path) => existsSync(path))) throw new InputError(`${named}: no such file of settings`);
  return [...siteFile("mpi-config.local", setting), ...own];
}

/** The first of that name, if any. */
function siteFile(name: string, { env }: Setting): string[] {
  const listed = textIn(env, "MPI_START_ETC")?.split(/\s+/) ?? [];
  const own = env.HOME ? [join(env.HOME, ".mpi-start")] : [];
  const paths = [...listed, ...own, "/etc/mpi-start"].map((folder) => join(folder, name));
  return paths.filter((path) => existsSync(path)).slice(0, 1);
}
