// Lets a job's own script call `mpi-start` or `$I2G_MPI_START`, as it would at a grid site.

import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../base/files.ts";
import { execScript } from "./launcher.ts";
import type { Environment } from "./request.ts";

export interface ShimOptions {
  /** Where to write it: a folder from which programs may run, outside the job's working folder. */
  readonly folder: string;
  /** The words that run Drover or its runner, up to `mpi start`. */
  readonly drover: readonly string[];
  /** The job's slots, for a machine without a scheduler. */
  readonly cpus: number;
}

/** Job files name mpi-start where grid sites install it. On a node without it, the script on the PATH stands in. */
export function orShim(executable: string): string {
  return /^\/.*\bbin\/mpi-start$/.test(executable) && !existsSync(executable) ? "mpi-start" : executable;
}

/** Writes the script, and gives the variables to add to `env`. */
export function installShim({ folder, drover, cpus }: ShimOptions, env: Environment): Environment {
  const path = join(folder, "mpi-start");
  mkdirSync(folder, { recursive: true });
  writeFileAtomic(path, `#!/bin/sh\n${execScript([...drover, "mpi", "start"])} "$@"\n`, 0o700);
  return {
    DROVER_SITE_MPI_START: env.I2G_MPI_START,
    // Scripts use it unquoted.
    I2G_MPI_START: /\s/.test(path) ? "mpi-start" : path,
    PATH: `${folder}:${env.PATH ?? "/usr/local/bin:/usr/bin:/bin"}`,
    MPI_START_DUMMY_SCH_SLOTS: String(cpus),
  };
}
