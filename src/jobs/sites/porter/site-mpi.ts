// The MPI flavours on this account's PATH at the site. The compute nodes are taken to have the same.

import { realpathSync } from "node:fs";
import { runCommand } from "../../../base/command.ts";
import { findProgram } from "../../../base/programs.ts";
import type { MpiInstallation } from "../../../contracts/observed.ts";

const LAUNCHERS = ["mpirun.openmpi", "mpiexec.mpich", "mpiexec"];
const ANSWERS = [
  ["OPENMPI", /\((?:Open MPI|OpenRTE)\) (\S+)/],
  ["MPICH", /HYDRA build details:\s+Version:\s+(\S+)/],
] as const;
const DEADLINE_MS = 5000;

export async function findMpi(): Promise<MpiInstallation[]> {
  const paths = LAUNCHERS.flatMap((name) => findProgram(name) ?? []);
  const distinct = new Map(paths.toReversed().map((path) => [realpathSync(path), path]));
  const found = [...distinct.values()].map(async (launcher) => {
    const result = await runCommand([launcher, "--version"], { timeoutMs: DEADLINE_MS });
    const answer = result.kind === "exited" ? result.stdout + result.stderr : "";
    return ANSWERS.flatMap(([flavour, pattern]) => {
      const version = pattern.exec(answer)?.[1];
      return version === undefined ? [] : { flavour, version };
    });
  });
  return (await Promise.all(found)).flat();
}
