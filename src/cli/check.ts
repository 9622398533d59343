// `drover check`, a Nagios plugin: 0 OK, 1 WARNING, 2 CRITICAL, 3 UNKNOWN, and a first line `STATUS: reason | perfdata`.

import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { InputError, messageOf } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { oneLine, plural } from "../base/text.ts";
import type { CheckResult, CheckStatus } from "../contracts/health.ts";
import { skipOptimising } from "./engine.ts";
import { configFileOf, JSON_FLAG } from "./options.ts";
import { type JsonOption, note, print, report, table } from "./output.ts";

const EXIT_STATUS: Readonly<Record<CheckStatus, number>> = { ok: 0, warning: 1, critical: 2, unknown: 3 };
const WORST_FIRST: readonly CheckStatus[] = ["critical", "warning", "unknown", "ok"];

interface CheckFlags extends JsonOption {
  readonly root?: string;
  readonly drain?: boolean;
  readonly nhc?: string;
  readonly scripts?: string;
  readonly nhcCall?: boolean;
}

export function registerCheck(program: Command): void {
  program
    .command("check")
    .description("run this node's checks once, without a head")
    .option("--nhc <file>", "run an NHC configuration instead of Drover's checks")
    .option("--scripts <dir>", "with --nhc: NHC's include directory (default: scripts beside the file)")
    // How a site's own NHC script calls a built-in check: its words are on standard input, each ended by NUL.
    .addOption(new Option("--nhc-call").hideHelp())
    .option("--root <dir>", "read DIR/proc and DIR/sys instead of this machine's")
    .option("--drain", "drain and resume this node; for Slurm's HealthCheckProgram, Prolog and Epilog")
    .option(...JSON_FLAG)
    .exitOverride((error) => {
      if (error.exitCode !== 0) {
        print(`UNKNOWN: ${nagiosText(error.message.replace(/^error: /, ""))}`);
        process.exitCode = EXIT_STATUS.unknown;
      }
      throw error;
    })
    .action(check);
}

async function check(flags: CheckFlags, command: Command): Promise<void> {
  try {
    const root = resolve(flags.root ?? "/");
    if (!statSync(root, { throwIfNoEntry: false })?.isDirectory())
      throw new InputError(`--root: ${root} is not a directory`);
    if (flags.scripts !== undefined && flags.nhc === undefined) throw new InputError("--scripts goes with --nhc");
    const { checkNode, checkNhcCall } = await import("../roles/check.ts");
    await skipOptimising();
    const run = { home: droverHome(), configFile: configFileOf(command), root, drain: flags.drain === true };
    const nhc = flags.nhc === undefined ? undefined : { file: flags.nhc, scripts: flags.scripts, warn: note };
    const { results, handling } = flags.nhcCall
      ? await checkNhcCall(readFileSync(0, "utf8").split("\0").slice(0, -1))
      : await checkNode({ ...run, nhc });
    const status = WORST_FIRST.find((level) => results.some((result) => result.status === level)) ?? "ok";
    report(flags, { status, checks: results, action: handling?.message }, () => [
      `${status.toUpperCase()}: ${nagiosText(reasonFor(status, results))} | ${performanceData(results)}`,
      ...table(results.map(({ id, status, message }) => [status, id, nagiosText(message)])),
    ]);
    if (handling && !flags.json) note(oneLine(handling.message));
    process.exitCode = handling?.handled ? 0 : EXIT_STATUS[status];
  } catch (error) {
    const [first = ""] = messageOf(error).split("\n");
    report(flags, { status: "unknown", checks: [], error: messageOf(error) }, () => [`UNKNOWN: ${nagiosText(first)}`]);
    if (!process.stdout.isTTY || first !== messageOf(error)) note(messageOf(error));
    process.exitCode = EXIT_STATUS.unknown;
  }
}

function reasonFor(status: CheckStatus, results: readonly CheckResult[]): string {
  if (status === "ok") return plural(results.length, "check passes", "checks pass");
  const worst = results.filter((result) => result.status === status);
  return worst.map(({ id, message }) => `${id}: ${message}`).join("; ");
}

function performanceData(results: readonly CheckResult[]): string {
  return Object.keys(EXIT_STATUS)
    .map((status) => `${status}=${results.filter((result) => result.status === status).length}`)
    .join(" ");
}

/** To Nagios, a bar starts performance data. */
function nagiosText(text: string): string {
  return oneLine(text, 2000).replaceAll("|", "/");
}
