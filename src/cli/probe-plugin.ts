// What makes a command a Nagios plugin: its options, its output and its exit status, even when it is used wrongly.

import { type Command, InvalidArgumentError, Option } from "commander";
import { messageOf } from "../base/errors.ts";
import { parseDuration } from "../base/units.ts";
import type { ProbeName, ProbeResult } from "../contracts/probes.ts";
import type { PluginReport } from "../probes/plugin-output.ts";
import type { EnvTarget } from "../roles/env-probe-target.ts";
import { configFileOf, JSON_FLAG } from "./options.ts";
import { type JsonOption, note, report } from "./output.ts";

export interface SiteProbeFlags extends JsonOption, EnvTarget {
  readonly config?: string;
  /** In milliseconds. */
  readonly timeout?: number;
  readonly record?: boolean;
}

export const EGI_NAMES: Readonly<Record<ProbeName, string>> = {
  env: "org.sam.mpi.EnvSanityCheck",
  simple: "org.sam.mpi.SimpleJob",
  complex: "org.sam.mpi.ComplexJob",
};

const UNKNOWN_EXIT = 3;
const LONGEST_TIMEOUT_MS = 7 * 86_400_000;

/** A subcommand with `--json`, whose bad usage is UNKNOWN. */
export function pluginCommand(parent: Command, name: string, description: string): Command {
  return unknownOnBadUsage(parent.command(name))
    .description(description)
    .option(...JSON_FLAG);
}

export function unknownOnBadUsage(command: Command): Command {
  return command.exitOverride((error) => {
    // Commander stops at the first mistake, perhaps before it has seen the flag.
    const json = process.argv.includes("--json");
    const reason = error.code === "commander.help" ? "name a probe" : error.message.replace(/^error: /, "");
    if (error.exitCode === 0) throw error;
    process.exitCode = UNKNOWN_EXIT;
    void printUnknown({ json }, reason);
    throw error;
  });
}

/** One of EGI's three, with the options that they share. `timeout` describes `--timeout`. */
export function siteProbeCommand(parent: Command, probe: ProbeName, description: string, timeout: string): Command {
  return pluginCommand(parent, probe, description)
    .alias(EGI_NAMES[probe])
    .option("-H, --host <host>", "the service's host, or a queue's whole id", filled)
    .option("--site <name>", "in place of --host: this site, or one under sites:", filled)
    .addOption(new Option("--ldap <url>", "where it is published, as ldap://bdii:2170[/BASE]").conflicts("ldif"))
    .option("--ldif <file>", "the same, as a file; - is standard input", filled)
    .option("--ca-file <file>", "the authority of an ldaps:// server", filled)
    .option("--vo <name>", "only the queues that this VO may use; default: all", filled)
    .option("--glue <version>", "read only 1.3 or 2; default: 1.3 where the host is in it, else 2", glueArgument)
    .option("-t, --timeout <time>", timeout, timeoutArgument)
    .option("--record", "also hand the result to the head; needs the role operator");
}

/** An action that prints the result of `work`. Whatever that throws is UNKNOWN. */
export function siteProbeAction<Flags extends SiteProbeFlags>(work: (flags: Flags) => Promise<ProbeResult>) {
  return (flags: Flags, command: Command): Promise<void> =>
    runPlugin(flags, async () => {
      const { reportOf } = await import("../probes/plugin-output.ts");
      const document = await work({ ...flags, config: configFileOf(command) });
      return { ...reportOf(document), document };
    });
}

/** `document` is what `--json` prints. */
export async function runPlugin(
  flags: JsonOption,
  work: () => Promise<PluginReport & { readonly document: unknown }>,
): Promise<void> {
  try {
    await printReport(flags, await work());
  } catch (error) {
    const [first = "", ...rest] = messageOf(error).split("\n");
    await printUnknown(flags, first);
    if (rest.length > 0) note(messageOf(error));
  }
}

function printUnknown(flags: JsonOption, summary: string): Promise<void> {
  const status = "UNKNOWN";
  const document = { status, summary, findings: [{ code: "error", status, message: summary }], flavours: [] };
  return printReport(flags, { status, summary, document });
}

async function printReport(flags: JsonOption, found: PluginReport & { readonly document: unknown }): Promise<void> {
  const { exitStatusOf, pluginLines } = await import("../probes/plugin-output.ts");
  report(flags, found.document, () => pluginLines(found));
  process.exitCode = exitStatusOf(found.status);
}

/** A bare number is seconds, as for every Nagios plugin. */
export function timeoutArgument(typed: string): number {
  const ms = parseDuration(/^[\d.]+$/.test(typed.trim()) ? `${typed}s` : typed);
  if (!ms || ms > LONGEST_TIMEOUT_MS) throw new InvalidArgumentError("Expected seconds, or a duration up to 7d.");
  return ms;
}

function glueArgument(typed: string): "1.3" | "2" {
  if (/^1(\.3)?$/.test(typed)) return "1.3";
  if (/^2(\.0)?$/.test(typed)) return "2";
  throw new InvalidArgumentError("Expected 1.3 or 2.");
}

/** A macro that is not set leaves an empty word, which must not mean "this site" or "all". */
function filled(typed: string): string {
  if (typed.trim() === "") throw new InvalidArgumentError("It is empty.");
  return typed.trim();
}
