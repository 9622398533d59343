// The variables and files with which mpi-start describes the allocation and the MPI to hooks and programs.

import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Allocation, total } from "./allocation.ts";
import { type Geometry, threadsARank } from "./geometry.ts";
import { ALIASES_FOLDER, flavourVariable, type Installation, toolOf } from "./installation.ts";
import { execScript } from "./launcher.ts";
import type { Environment, Setting } from "./request.ts";
import { switchIn } from "./variables.ts";

const COMPILERS = ["mpicc", "mpicxx", "mpif90", "mpif77"];
const TOOLS = [...COMPILERS, "mpic++", "mpifort", "mpiexec", "mpirun"];

export function describeAllocation({ scheduler, slots }: Allocation, scratch: string): Environment {
  const file = (name: string, lines: (host: string, count: number) => string): string => {
    const path = join(scratch, name);
    writeFileSync(path, [...slots].map(([host, count]) => lines(host, count)).join(""));
    return path;
  };
  return {
    MPI_START_SCHEDULER: scheduler === "none" ? "mpi-start-dummy" : scheduler,
    MPI_START_HOSTFILE: file("hosts", (host) => `${host}\n`),
    MPI_START_MACHINEFILE: file("machines", (host, count) => `${host}\n`.repeat(count)),
    MPI_START_HOST_SLOTS_FILE: file("host-slots", (host, count) => `${host} ${count}\n`),
    MPI_START_NHOSTS: String(slots.size),
    MPI_START_NSLOTS: String(total(slots)),
    MPI_START_NSLOTS_PER_HOST: String([...slots.values()].reduce((least, count) => Math.min(least, count))),
  };
}

export function describeGeometry(
  { slots }: Allocation,
  { ranks, ranksAHost }: Geometry,
  env: Environment,
): Environment {
  return {
    MPI_START_NP: String(total(ranks)),
    MPI_START_NPHOST: ranksAHost?.toString(),
    ...(switchIn(env, "MPI_USE_OMP") && { OMP_NUM_THREADS: String(threadsARank(slots, ranks, env)) }),
  };
}

/** Also makes the plain `mpicc` this installation's, whatever the system's default is. */
export function describeTools(installation: Installation, setting: Setting, scratch: string): Environment {
  const { env } = setting;
  const bin = join(scratch, ALIASES_FOLDER);
  mkdirSync(bin, { recursive: true });
  const variables: Record<string, string | undefined> = {};
  const folders = [bin];
  for (const tool of TOOLS) {
    const path = toolOf(installation, tool, setting);
    if (path === undefined) continue;
    // Not a link: Hydra looks for its proxy beside the path by which it was called.
    if (basename(path) === tool) folders.push(dirname(path));
    else writeFileSync(join(bin, tool), `#!/bin/sh\n${execScript([path])} "$@"\n`, { mode: 0o700 });
    if (!COMPILERS.includes(tool)) continue;
    const name = tool.toUpperCase();
    variables[`MPI_${name}`] = env[flavourVariable(env, installation.flavour, name) ?? `MPI_${name}`] || path;
  }
  const own = folders.filter((folder) => folder !== "/usr/bin");
  return { ...variables, PATH: [...new Set([...own, env.PATH ?? "/usr/bin:/bin"])].join(":") };
}
