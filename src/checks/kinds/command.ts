// Runs a command: a Nagios plugin, any program whose status and output are to be judged, or a line of shell from NHC.

import { basename } from "node:path";
import * as z from "zod";
import { type CommandResult, describeFailure } from "../../base/command.ts";
import { choice, count, listOf, text } from "../../base/config-values.ts";
import { InputError } from "../../base/errors.ts";
import { CHECK_STATUSES } from "../../contracts/health.ts";
import { type CheckKind, type CheckLogic, checkKind, critical, ok, unknown, type Verdict } from "../check-kind.ts";
import { ProgramMissing, permit } from "../command-policy.ts";
import { timeout } from "../limits.ts";
import { complaintAboutLines, type Match, matchString } from "../match-string.ts";
import { LoneChild, linesOf, MAX_MATCHED_BYTES } from "./system/lone-child.ts";

// Longer than the 10 s after which the standard plugins give their own verdict.
const DEFAULT_TIMEOUT_MS = 30_000;
const MAX_OUTPUT_BYTES = 8192;

const keys = () => ({
  run: listOf(text).optional(),
  expect_status: count.optional(),
  output: listOf(matchString).optional(),
  nhc: text.optional(),
  nhc_before: listOf(
    z.preprocess(
      (input) => (typeof input === "object" ? input : { line: input }),
      z.lazy(() => z.strictObject({ line: text, hosts: matchString.optional() })),
    ),
  ).optional(),
  nhc_scripts: text.optional(),
  timeout: timeout.optional(),
  on_timeout: choice(["unknown", "critical"]).optional(),
});
type Fields = z.output<z.ZodObject<ReturnType<typeof keys>>>;

export const commandCheck: CheckKind = checkKind("command", keys, (fields) =>
  fields.nhc === undefined ? programLogic(fields) : shellLogic(fields.nhc, fields),
);

function shellLogic(line: string, fields: Fields): CheckLogic {
  if ((fields.run ?? fields.expect_status ?? fields.output) !== undefined) {
    throw new InputError("nhc cannot be given with run, expect_status or output");
  }
  const { nhc_before: before = [], nhc_scripts: scripts, on_timeout: onTimeout = "critical" } = fields;
  const shellLine = { line, before, scripts, onTimeout, timeoutMs: fields.timeout ?? DEFAULT_TIMEOUT_MS };
  return {
    // These were written to run every few minutes, and to be believed at once.
    pace: { everyMs: 300_000, failAfter: 1, clearAfter: 1 },
    start(surroundings) {
      const child = new LoneChild();
      return async () => (await import("../nhc/site-shell.ts")).runShellLine(shellLine, child, surroundings);
    },
  };
}

function programLogic(fields: Fields): CheckLogic {
  const { run, output, timeout: timeoutMs = DEFAULT_TIMEOUT_MS, on_timeout = "unknown" } = fields;
  if (run === undefined) throw new InputError('"run" is missing: expected a list of words, or else the key "nhc"');
  const [name = "", ...words] = run;
  if (name === "") throw new InputError("run names no program");
  if (words.length === 0 && /\s/.test(name)) {
    throw new InputError('run is a list of words and goes through no shell: write [program, -w, "5"]');
  }
  if (name.includes("/") && !name.startsWith("/")) throw new InputError(`give the absolute path of ${name}`);
  if ((fields.nhc_before ?? fields.nhc_scripts) !== undefined) {
    throw new InputError("nhc_before and nhc_scripts go with nhc, not with run");
  }
  const label = basename(name);
  const expected = fields.expect_status ?? (output && 0);
  const limits = { timeoutMs, maxOutputBytes: output ? MAX_MATCHED_BYTES : MAX_OUTPUT_BYTES };
  return {
    start(surroundings) {
      const child = new LoneChild();
      return async () => {
        if (child.stuck) return { status: on_timeout, message: `${label} is stuck, and could not be killed` };
        try {
          const { program, options } = await permit(name, surroundings.commands, surroundings.machine);
          const result = await child.run([program, ...words], { ...options, ...limits });
          if (result.kind === "timed-out") return { status: on_timeout, message: describeFailure(label, result) };
          return expected === undefined ? pluginVerdict(label, result) : plainVerdict(label, result, expected, output);
        } catch (error) {
          if (error instanceof ProgramMissing && expected !== undefined) return critical(error.message);
          throw error;
        }
      };
    },
  };
}

function pluginVerdict(label: string, result: CommandResult): Verdict {
  const status = result.kind === "exited" ? CHECK_STATUSES[result.status] : undefined;
  if (result.kind !== "exited" || status === undefined) return unknown(describeFailure(label, result));
  const said = firstLine(result.stdout) || firstLine(result.stderr);
  return { status, message: said || `${label} exited with status ${result.status}` };
}

function plainVerdict(label: string, result: CommandResult, expected: number, output?: readonly Match[]): Verdict {
  if (result.kind === "not-started") return unknown(result.cause);
  if (result.kind !== "exited" || result.status !== expected) {
    return critical(`${describeFailure(label, result)} (expected status ${expected})`);
  }
  if (output === undefined) return ok(`${label} exited with status ${expected}`);
  if (result.truncated) return unknown(`${label} printed more than the limit of 16 MiB`);
  const complaint = complaintAboutLines(output, linesOf(result.stdout));
  return complaint ? critical(`the output of ${label} ${complaint}`) : ok(`the output of ${label} is as expected`);
}

/** Performance data follows a bar. */
function firstLine(output: string): string {
  const [line = ""] = output.trimStart().split(/[\n|]/, 1);
  return line.trim();
}
