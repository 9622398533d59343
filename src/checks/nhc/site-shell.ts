// Runs a line of an nhc.conf in Bash, with the site's scripts and what they expect of NHC's driver.

import { type CommandResult, describeFailure } from "../../base/command.ts";
import { shellQuote } from "../../base/shell-words.ts";
import { oneLine } from "../../base/text.ts";
import { Turns } from "../../base/turns.ts";
import { Topology } from "../../sensors/node/board/topology.ts";
import { critical, ok, type Surroundings, unknown, type Verdict } from "../check-kind.ts";
import { permit } from "../command-policy.ts";
import { coversHost, kernelHostName } from "../host-match.ts";
import { type LoneChild, linesOf } from "../kinds/system/lone-child.ts";
import type { Match } from "../match-string.ts";
import { BUILTINS } from "./builtins/index.ts";
import { DRIVER, LOAD_SCRIPTS } from "./shell-driver.ts";

export interface ShellLine {
  readonly line: string;
  readonly before: readonly { readonly line: string; readonly hosts?: Match | undefined }[];
  readonly scripts: string | undefined;
  readonly timeoutMs: number;
  readonly onTimeout: "unknown" | "critical";
}

/** NHC runs one check at a time, and two benchmarks of one GPU would fail each other. */
class ShellTurns extends Turns {}

export function runShellLine(shell: ShellLine, child: LoneChild, node: Surroundings): Promise<Verdict> {
  const label = oneLine(shell.line, 80);
  return node.machine.shared(ShellTurns).take(async () => {
    if (child.stuck) return { status: shell.onTimeout, message: `${label} is stuck, and could not be killed` };
    const { program, options } = await permit("/bin/bash", node.commands, node.machine);
    // The script is not among the arguments, where a check for a forbidden process would find its words.
    const argv = [program, "--norc", "-c", 'IFS= read -r -d "" script; eval "$script"', "nhc"];
    const result = await child.run(argv, { ...options, input: scriptFor(shell, node), timeoutMs: shell.timeoutMs });
    if (result.kind === "timed-out") return { status: shell.onTimeout, message: describeFailure(label, result) };
    return verdictOf(label, result);
  });
}

function scriptFor({ line, before, scripts, timeoutMs }: ShellLine, { machine }: Surroundings): string {
  const host = kernelHostName(machine.root);
  const [shortName = host] = host.split(".");
  const settings = before.filter(({ hosts }) => hosts === undefined || coversHost(hosts, [host, shortName]));
  const lines = [...settings.map((setting) => setting.line), line];
  const evaluate = (text: string): string => `eval ${shellQuote(text)}`;
  const cpus = lines.some((text) => text.includes("HW_")) ? machine.shared(Topology).read()?.counts : undefined;
  return [
    `export HOSTNAME=${shellQuote(host)} HOSTNAME_S=${shellQuote(shortName)} TIMEOUT=${Math.ceil(timeoutMs / 1000)}`,
    `drover_program=(${[process.execPath, process.argv[1] ?? ""].map(shellQuote).join(" ")})`,
    `drover_builtins=(${[...BUILTINS.keys()].join(" ")})`,
    DRIVER,
    ...(scripts === undefined ? [] : [`INCDIR=${shellQuote(scripts)}`]),
    LOAD_SCRIPTS,
    ...(cpus ? [`drover_hardware ${cpus.sockets} ${cpus.cores} ${cpus.threads}`] : []),
    ...settings.map((setting) => `${evaluate(setting.line)} >/dev/null 2>&1`),
    `CHECK=${shellQuote(line)}`,
    evaluate(line),
  ].join("\n");
}

/** Only `die` and the driver write to standard output. All else that the line prints is in standard error. */
function verdictOf(label: string, result: CommandResult): Verdict {
  if (result.kind === "not-started") return unknown(result.cause);
  const [, word, said = ""] = /^(die|unknown) (.*)/.exec(result.stdout) ?? [];
  if (word === "unknown") return unknown(said);
  if (word === "die") return critical(said || `${label} failed`);
  if (result.kind !== "exited") return critical(describeFailure(label, result));
  if (result.status === 0) return ok(`${label} passes`);
  const last = linesOf(result.stderr.trimEnd()).at(-1);
  return critical(`${label} returned ${result.status}${last ? `: ${oneLine(last, 300)}` : ""}`);
}
