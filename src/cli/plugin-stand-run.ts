// The work of `drover plugin new`, `test` and `record`.

import { once } from "node:events";
import { basename } from "node:path";
import { systemClock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { oneLine, plural } from "../base/text.ts";
import { formatDuration } from "../base/units.ts";
import { findConnection } from "../client/connection.ts";
import { openMessages } from "../client/messages.ts";
import { LONGEST_RECORDING_MS, type MessageQuery } from "../contracts/recorded-messages.ts";
import { describePublished } from "../plugins/stand/journal.ts";
import { newPlugin, type Template } from "../plugins/stand/new-plugin.ts";
import { runTest, type TestResult } from "../plugins/stand/run-test.ts";
import { openSuite, type SuiteChoice } from "../plugins/stand/suite.ts";
import { builtInDeclarations } from "../roles/built-in-names.ts";
import { standChecks } from "../roles/stand-checks.ts";
import { type JsonOption, note, print, report } from "./output.ts";

const LOG_LINES_SHOWN = 20;

export function makePlugin(kind: Template["kind"], dir: string, flags: JsonOption & Partial<Template>): void {
  if (kind === "nagios" && (flags.language ?? "shell") !== "shell") {
    throw new InputError("a Nagios plugin is any program, so it takes no --language");
  }
  const name = basename(dir);
  if (builtInDeclarations([]).some((builtIn) => builtIn.name === name)) {
    throw new InputError(`${name} is the name of a built-in plugin; choose another, such as site-${name}`);
  }
  const files = newPlugin(dir, { kind, language: flags.language ?? "python" });
  const word = /^[\w./-]+$/.test(dir) ? dir : `'${dir.replaceAll("'", "'\\''")}'`;
  const next = [`drover plugin test ${word}`, `drover plugin add ${word} --nodes HOSTLIST`];
  report(flags, { files, next }, () => [
    `Made ${files.join(", ")}. Change them, then:`,
    ...next.map((command) => `  ${command}`),
  ]);
}

export async function testPlugin(dir: string, flags: JsonOption & SuiteChoice & { verbose?: boolean }): Promise<void> {
  // An exit, unlike a signal, removes the scratch folder.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));
  const suite = await openSuite(dir, flags);
  if (suite.remark !== undefined) note(suite.remark);
  const tests: TestResult[] = [];
  for (const plan of suite.plans) {
    const result = await runTest(plan, standChecks);
    tests.push(result);
    if (!flags.json) print(...resultLines(result, flags.verbose === true || suite.file === undefined));
  }
  const failed = tests.filter(({ passed }) => !passed).length;
  const document = { plugin: suite.name, kind: suite.kind, file: suite.file ?? null, passed: failed === 0, tests };
  report(flags, document, () => [`${tests.length - failed} of ${plural(tests.length, "test")} passed.`]);
  if (failed > 0) process.exitCode = 1;
}

function resultLines(test: TestResult, verbose: boolean): string[] {
  const { name, passed, faults, published, results, log, simulatedMs } = test;
  const line = (text: string): string => oneLine(text, 1000);
  const lines = [`${passed ? "ok  " : "FAIL"}  ${line(name)} (${formatDuration(simulatedMs)} simulated)`];
  for (const { place, wanted, came } of faults) {
    lines.push(line(`${place}: wanted ${wanted}`));
    lines.push(...came.map((text, index) => `      ${index === 0 ? "came:" : "     "} ${line(text)}`));
  }
  const shown = [...published.map(describePublished), ...results.map((result) => `result: ${result}`)];
  if (verbose)
    lines.push(...(shown.length === 0 ? ["nothing was published"] : shown).map((text) => `      ${line(text)}`));
  const logged = verbose ? log : log.slice(-LOG_LINES_SHOWN);
  if (verbose || !passed) lines.push(...logged.map((text) => `      ${line(`| ${text}`)}`));
  return lines;
}

export async function recordMessages(flags: MessageQuery & { readonly for?: number }): Promise<void> {
  if ((flags.for ?? 0) > LONGEST_RECORDING_MS) {
    throw new InputError(`--for is more than the limit of ${formatDuration(LONGEST_RECORDING_MS)}`);
  }
  const ending = new AbortController();
  const lines = await openMessages(findConnection(droverHome()), { node: flags.node, type: flags.type }, ending.signal);
  const timer = systemClock.after(flags.for ?? LONGEST_RECORDING_MS, () => ending.abort());
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => ending.abort());
  note(flags.for === undefined ? "Recording until Ctrl-C." : `Recording for ${formatDuration(flags.for)}.`);
  let count = 0;
  try {
    for await (const line of lines) {
      count += 1;
      if (!process.stdout.write(`${line}\n`)) await once(process.stdout, "drain");
    }
  } finally {
    timer.cancel();
    note(`Recorded ${plural(count, "message")}.`);
    if (count === 0 && flags.type?.split(".")[0] === "check") {
      note("The results of a node's checks stay on that node. event.check and health.report reach the head.");
    }
  }
}
