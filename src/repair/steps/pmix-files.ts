// Removes the folders and sockets that Slurm's PMIx plugin made for a job before this boot. A crash leaves them behind,
// and `srun --mpi=pmix` then fails in the job's next run on this node, because they exist.

import { uptime } from "node:os";
import { describeFailure } from "../../base/command.ts";
import { DroverError } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { type Attempt, worked } from "./attempt.ts";

const PREFIXES = ["pmix.", "stepd.slurm.pmix.", "spmix_appdir_", "spmix_appdir_*_"];

export async function removePmixFiles(jobs: readonly string[], attempt: Attempt): Promise<string[]> {
  const numbers = jobs.filter((job) => /^\d+$/.test(job));
  const folders = numbers.length > 0 ? await attempt.site.slurmFolders() : [];
  if (folders.length === 0) return [];
  const names = numbers.flatMap((job) => PREFIXES.map((prefix) => `${prefix}${job}.*`));
  const anyName = ["(", ...names.flatMap((name) => ["-o", "-name", name]).slice(1), ")"];
  const beforeBoot = ["!", "-newerct", `@${Math.floor(attempt.clock.now() / 1000 - uptime())}`];
  const entries = ["-H", ...folders, "-mindepth", "1", "-maxdepth", "1", "-ignore_readdir_race"];
  const found = await attempt.try(["find", ...entries, ...anyName, ...beforeBoot, "-print0"]);
  if (!worked(found)) throw new DroverError(describeFailure("find", found));
  // What follows the last mark is empty, or cut short.
  const paths = found.stdout.split("\0").slice(0, -1);
  if (paths.length === 0) return [];
  await attempt.run(["rm", "-rf", "--one-file-system", "--", ...paths]);
  return [`removed ${plural(paths.length, "PMIx file")} from before the boot`];
}
