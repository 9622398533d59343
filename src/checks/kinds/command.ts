// Runs a Nagios plugin: its exit status is the verdict and its first line the message.

import { basename } from "node:path";
import { type CommandResult, describeFailure, runCommand } from "../../base/command.ts";
import { choice, listOf, text } from "../../base/config-values.ts";
import { InputError } from "../../base/errors.ts";
import { CHECK_STATUSES } from "../../contracts/health.ts";
import { type CheckKind, checkKind, unknown, type Verdict } from "../check-kind.ts";
import { permit } from "../command-policy.ts";
import { timeout } from "../limits.ts";

// Longer than the 10 s after which the standard plugins give their own verdict.
const DEFAULT_TIMEOUT_MS = 30_000;
const MAX_OUTPUT_BYTES = 8192;

export const commandCheck: CheckKind = checkKind(
  "command",
  () => ({ run: listOf(text), timeout: timeout.optional(), on_timeout: choice(["unknown", "critical"]).optional() }),
  ({ run, timeout: timeoutMs = DEFAULT_TIMEOUT_MS, on_timeout = "unknown" }) => {
    const [name = "", ...words] = run;
    if (name === "") throw new InputError("run names no program");
    if (words.length === 0 && /\s/.test(name)) {
      throw new InputError('run is a list of words and goes through no shell: write [program, -w, "5"]');
    }
    if (name.includes("/") && !name.startsWith("/")) throw new InputError(`give the absolute path of ${name}`);
    const label = basename(name);
    return {
      start(surroundings) {
        let stuck = false;
        return async () => {
          if (stuck) return { status: on_timeout, message: `${label} is stuck, and could not be killed` };
          const { program, options } = await permit(name, surroundings.commands, surroundings.machine);
          const limits = { timeoutMs, maxOutputBytes: MAX_OUTPUT_BYTES };
          const result = await runCommand([program, ...words], { ...options, ...limits });
          if (result.kind !== "timed-out") return verdictOf(label, result);
          stuck = true;
          void result.gone.then(() => {
            stuck = false;
          });
          return { status: on_timeout, message: describeFailure(label, result) };
        };
      },
    };
  },
);

function verdictOf(label: string, result: CommandResult): Verdict {
  const status = result.kind === "exited" ? CHECK_STATUSES[result.status] : undefined;
  if (result.kind !== "exited" || status === undefined) return unknown(describeFailure(label, result));
  const said = firstLine(result.stdout) || firstLine(result.stderr);
  return { status, message: said || `${label} exited with status ${result.status}` };
}

/** Performance data follows a bar. */
function firstLine(output: string): string {
  const [line = ""] = output.trimStart().split(/[\n|]/, 1);
  return line.trim();
}
