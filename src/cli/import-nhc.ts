// `drover import nhc FILE`: prints a drover.yaml, and warns of each line that is not carried over exactly.

import type { Command } from "commander";
import { note, print } from "./output.ts";

export function registerImportNhc(parent: Command): void {
  parent
    .command("nhc")
    .description("print an NHC configuration as a drover.yaml")
    .argument("<file>", "such as /etc/nhc/nhc.conf")
    .option("--scripts <dir>", "NHC's include directory on the nodes (default: scripts beside the file)")
    .action(async (file: string, flags: { scripts?: string }) => {
      const { translateFile, warningsOf } = await import("../checks/nhc/translate.ts");
      const { formatConfiguration, withAgentWarnings } = await import("../checks/nhc/yaml-output.ts");
      const lines = withAgentWarnings(translateFile(file, flags.scripts));
      print(formatConfiguration(file, lines));
      for (const warning of warningsOf(file, lines)) note(warning);
    });
}
