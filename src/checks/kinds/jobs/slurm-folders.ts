// Where slurmd keeps the files of job steps on this node.

import { hostname } from "node:os";
import { describeFailure } from "../../../base/command.ts";
import { DroverError } from "../../../base/errors.ts";
import { findProgram } from "../../../base/programs.ts";
import { succeeded } from "../../../batch/commands.ts";
import { slurmEnvironment } from "../../../batch/slurm/client.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { Lookups } from "./lookups.ts";

export async function slurmFolders(machine: Machine): Promise<string[]> {
  if (machine.root !== "/" || findProgram("scontrol") === undefined) return [];
  const result = await machine.shared(Lookups).run(["scontrol", "show", "config"], undefined, slurmEnvironment());
  if (!succeeded(result)) throw new DroverError(describeFailure("scontrol", result));
  const [host = ""] = hostname().split(".");
  const settings = [...result.stdout.matchAll(/^(?:SlurmdSpoolDir|TmpFS) *= (\/.*)$/gm)];
  return settings.map(([, path = ""]) => path.replace(/%[nh]/g, host));
}
