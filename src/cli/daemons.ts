// `drover up`, `head` and `agent`. They stay in the foreground, reload on SIGHUP and stop cleanly on SIGTERM.

import { type Command, Option } from "commander";
import { systemClock } from "../base/clock.ts";
import { Closers } from "../base/closers.ts";
import type { Endpoint } from "../base/config-values.ts";
import { InputError, messageOf } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { LOG_LEVELS, type LogLevel, standardErrorLog } from "../base/log.ts";
import type { Daemon, DaemonContext } from "../roles/daemon.ts";
import { keepHeapSmall, skipOptimising } from "./engine.ts";
import { configFileOf } from "./options.ts";
import { print } from "./output.ts";

export const LISTEN_FLAG = [
  "--listen <host:port>",
  "where the dashboard is served (default: 127.0.0.1:7420, or a free port)",
] as const;

export function logLevelOption(): Option {
  return new Option("--log-level <level>", "the least that is logged").choices(LOG_LEVELS).default("info");
}

export function registerDaemons(program: Command): void {
  const logLevel = logLevelOption();
  program
    .command("up")
    .description("watch this machine, with a dashboard; nothing to set up")
    .option(...LISTEN_FLAG)
    .addOption(logLevel)
    .action((options: { listen?: string }, command: Command) =>
      serve(command, (context) => up(context, options.listen)),
    );
  program
    .command("head")
    .description("run the head of a site")
    .addOption(logLevel)
    .action((_, command: Command) =>
      serve(command, async (context) => (await import("../roles/head.ts")).startHead(context)),
    );
  program
    .command("agent")
    .description("run the agent of an enrolled node")
    .addOption(logLevel)
    .action((_, command: Command) => serve(command, agent));
}

async function agent(context: DaemonContext): Promise<Daemon> {
  await keepHeapSmall();
  await skipOptimising();
  return (await import("../roles/agent.ts")).startAgent(context);
}

async function up(context: DaemonContext, typed: string | undefined): Promise<Daemon> {
  const { startUp } = await import("../roles/up.ts");
  return await startUp(context, await parseListen(typed));
}

export async function parseListen(typed: string | undefined): Promise<Endpoint | undefined> {
  if (typed === undefined) return undefined;
  const listen = (await import("../base/config-values.ts")).parseEndpoint(typed);
  if (!listen) throw new InputError(`--listen: expected HOST:PORT, such as 127.0.0.1:7420, not "${typed}"`);
  return listen;
}

export async function serve(command: Command, start: (context: DaemonContext) => Promise<Daemon>): Promise<void> {
  const log = standardErrorLog(command.opts<{ logLevel: LogLevel }>().logLevel);
  const closers = new Closers();
  const stop = new AbortController();
  const stopped = new Promise((resolve) => stop.signal.addEventListener("abort", resolve));
  let daemon: Daemon | undefined;
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stop.abort());
  process.on("SIGHUP", () => {
    try {
      daemon?.reload();
      if (daemon) log.info("the configuration is reloaded");
    } catch (error) {
      for (const line of messageOf(error).split("\n")) log.error(`the old configuration stays: ${line}`);
    }
  });
  // One plugin's stray promise must not end the others.
  process.on("unhandledRejection", (error) => log.error(`unexpected: ${error instanceof Error ? error.stack : error}`));
  // A log that can no longer be written is no reason to stop watching.
  process.stderr.on("error", () => {});
  const giveUp = (cause: string): void => {
    log.error(cause);
    process.exitCode = 1;
    stop.abort();
  };

  try {
    const configFile = configFileOf(command);
    const context = { home: droverHome(), configFile, clock: systemClock, log, closers };
    daemon = await start({ ...context, stopping: stop.signal, giveUp });
    print(...daemon.readyLines);
    await stopped;
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    await closers.close();
  }
  // A check's child may be stuck in the kernel for good.
  process.exit();
}
