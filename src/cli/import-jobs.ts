// `drover import jobs`: old accounting records into the history.

import type { Command } from "commander";
import { droverHome } from "../base/home.ts";
import { oneLine, plural } from "../base/text.ts";
import type { ImportedJobs } from "../roles/import-jobs.ts";
import { configFileOf, JSON_FLAG } from "./options.ts";
import { type JsonOption, note, report } from "./output.ts";

export function registerImportJobs(parent: Command): void {
  parent
    .command("jobs")
    .description("load accounting records into the history of jobs; run it on the head")
    .argument("<file...>", "sacct --parsable2, sacct --json, Slurm's jobcomp text or a PBS accounting log; - for stdin")
    .option(...JSON_FLAG)
    .action(async (paths: string[], flags: JsonOption, command: Command) => {
      const { importJobs } = await import("../roles/import-jobs.ts");
      const files = await importJobs(droverHome(), configFileOf(command), paths);
      for (const { file, invalid, faults, error } of files) {
        for (const { line, cause } of faults) note(oneLine(`${file}:${line}: ${cause}`, 2000));
        if (invalid > faults.length) note(`${oneLine(file)}: and ${invalid - faults.length} more invalid records`);
        if (error !== null) note(oneLine(`${file}: ${error}`, 2000));
      }
      report(flags, files, () => files.map(summary));
      if (files.some(({ invalid, error }) => invalid > 0 || error !== null)) process.exitCode = 2;
    });
}

function summary({ file, added, known, skipped, invalid }: ImportedJobs): string {
  const rest = `${known} already known, ${skipped} skipped (steps, or not ended), ${invalid} invalid`;
  return `${oneLine(file)}: ${plural(added, "run")} added, ${rest}`;
}
