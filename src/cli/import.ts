// `drover import ...`: bringing in what a site already has.

import type { Command } from "commander";
import { registerImportJobs } from "./import-jobs.ts";
import { registerImportNhc } from "./import-nhc.ts";
import { registerImportSyslog } from "./import-syslog.ts";

export function registerImport(program: Command): void {
  const parent = program.command("import").description("bring in an NHC configuration, old logs or accounting records");
  for (const register of [registerImportNhc, registerImportSyslog, registerImportJobs]) register(parent);
}
