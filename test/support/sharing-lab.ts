// A lab site whose batch jobs can be shared, with lockstep.c built there for each MPI and for none.

import { copyFileSync } from "node:fs";
import { join } from "node:path";
import type { Wish } from "./attempts.ts";
import type { Lab } from "./lab.ts";
import { REPOSITORY } from "./peers.ts";
import { SharingSite } from "./shared-slot.ts";

const BUILD = `mkdir jobs
  cc -O1 -o lockstep.once lockstep.c
  for mpi in openmpi mpich; do mpicc.$mpi -O1 -DWITH_MPI -o lockstep.$mpi lockstep.c; done`;

export async function sharingSiteIn(lab: Lab): Promise<SharingSite> {
  copyFileSync(join(REPOSITORY, "test/support/lockstep.c"), join(lab.share, "lockstep.c"));
  await lab.sh("alpha-ctl", BUILD, { user: "labuser" });
  const exec = lab.prefix("alpha-ctl", { user: "labuser" });
  return new SharingSite({ name: "alpha", batch: "slurm", exec, node: lab.node, workdir: join(lab.share, "jobs") });
}

/** An MPI one has a rank on each of two nodes. */
export function lockstep(lab: Lab, launch: "once" | "openmpi" | "mpich"): Wish {
  const resources = launch === "once" ? {} : { cpus: 2, hosts: 2 };
  return { executable: join(lab.share, `lockstep.${launch}`), launch, resources };
}
