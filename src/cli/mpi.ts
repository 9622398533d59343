// `drover mpi`: commands for MPI programs.

import type { Command } from "commander";

export function registerMpi(program: Command): void {
  const mpi = program.command("mpi").description("start MPI programs");
  const start = mpi
    .command("start")
    .description("inside an allocation: detect, distribute, launch, collect")
    .argument("[words...]")
    .helpOption(false)
    .allowUnknownOption()
    .action(async () => {
      const { runMpiStart } = await import("./mpi-start.ts");
      // As they were typed: commander drops the `--`, and would take the program's options for Drover's.
      process.exitCode = await runMpiStart(process.argv.slice(process.argv.indexOf("start", 2) + 1));
    });
  start.outputHelp = () => void import("./mpi-start.ts").then(({ runMpiStart }) => runMpiStart(["--help"]));
}

/** The command line for commander to read. What follows `mpi start` is left out. */
export function withoutMpiStartWords(argv: readonly string[]): readonly string[] {
  return argv[2] === "mpi" && argv[3] === "start" ? argv.slice(0, 4) : argv;
}
