// The `drover` command. Each group loads its real work only when it runs, to keep starting cheap.

import { Command, CommanderError } from "commander";
import { codeOf, DroverError, InputError } from "../base/errors.ts";
import { VERSION } from "../base/package.ts";
import { registerAccess } from "./access.ts";
import { registerBroker } from "./broker.ts";
import { registerCheck } from "./check.ts";
import { registerConfig } from "./config.ts";
import { registerDaemons } from "./daemons.ts";
import { registerData } from "./data.ts";
import { registerDemo } from "./demo.ts";
import { registerEval } from "./eval.ts";
import { registerEvents } from "./events.ts";
import { registerHelp } from "./help.ts";
import { registerHistory } from "./history.ts";
import { registerImport } from "./import.ts";
import { registerIncident } from "./incident.ts";
import { registerInfo } from "./info.ts";
import { registerInventory } from "./inventory.ts";
import { registerJob } from "./job.ts";
import { registerMetrics } from "./metrics.ts";
import { registerMpi, withoutMpiStartWords } from "./mpi.ts";
import { registerNetwork } from "./network.ts";
import { registerNode } from "./node.ts";
import { registerNotify } from "./notify.ts";
import { note } from "./output.ts";
import { registerPhase } from "./phase.ts";
import { registerPlugin } from "./plugin.ts";
import { registerPower } from "./power.ts";
import { registerProbe, withProbeWords } from "./probe.ts";
import { registerReadDescription } from "./read-description.ts";
import { registerRepair } from "./repair.ts";
import { registerRun, withRunWordsApart } from "./run.ts";
import { registerSetup } from "./setup.ts";
import { registerSite } from "./site.ts";
import { registerStatus } from "./status.ts";
import { registerVerification } from "./verification.ts";

const program = new Command("drover")
  .description("Keeps MPI clusters healthy.")
  .version(VERSION, "--version")
  .option("--config <file>", "the configuration; default: drover.yaml in DROVER_HOME, then in /etc/drover")
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

const groups = [
  registerDaemons,
  registerDemo,
  registerSetup,
  registerConfig,
  registerStatus,
  registerNode,
  registerInventory,
  registerInfo,
  registerRepair,
  registerIncident,
  registerEvents,
  registerCheck,
  registerVerification,
  registerHistory,
  registerNetwork,
  registerMetrics,
  registerSite,
  registerProbe,
  registerJob,
  registerRun,
  registerData,
  registerBroker,
  registerReadDescription,
  registerNotify,
  registerPower,
  registerPlugin,
  registerMpi,
  registerPhase,
  registerImport,
  registerEval,
  registerAccess,
  registerHelp,
];
for (const register of groups) register(program);

process.stdout.on("error", (error) => {
  // The reader has seen enough, as `head` does.
  if (codeOf(error) === "EPIPE") process.exit();
  throw error;
});

const argv = withRunWordsApart(withoutMpiStartWords(withProbeWords(process.argv)), program);

program.parseAsync(argv).catch((error: unknown) => {
  if (error instanceof CommanderError) {
    process.exitCode ??= error.exitCode === 0 ? 0 : 2;
    return;
  }
  // Drover's own errors and the system's explain themselves. Anything else is a defect, and its stack is wanted.
  const explained = error instanceof DroverError || (error instanceof Error && "syscall" in error);
  if (!explained) throw error;
  note(/^\S+:\d+:\d+: /.test(error.message) ? error.message : `drover: ${error.message}`);
  process.exitCode = error instanceof InputError ? 2 : 1;
});
