// `drover import syslog`: old logs into the event history.

import { type Command, InvalidArgumentError } from "commander";
import { droverHome } from "../base/home.ts";
import { NODE_NAME } from "../base/hostlist.ts";
import { oneLine, plural } from "../base/text.ts";
import { configFileOf, JSON_FLAG } from "./options.ts";
import { type JsonOption, note, report } from "./output.ts";

interface Flags extends JsonOption {
  readonly node?: string;
  readonly year?: number;
  readonly boot?: number;
}

export function registerImportSyslog(parent: Command): void {
  parent
    .command("syslog")
    .description("load the lines of old logs that match a log rule into the event history")
    .argument("<file...>", "syslog or dmesg, plain or gzip; - is standard input")
    .option("--node <name>", "the node that all lines belong to; dmesg needs it", nodeArgument)
    .option("--year <year>", "of the first line, where stamps have none (default: from the file's date)", yearArgument)
    .option("--boot <time>", "when the node booted, for stamps that count seconds from then", bootArgument)
    .option(...JSON_FLAG)
    .action(importFiles);
}

function nodeArgument(typed: string): string {
  if (NODE_NAME.test(typed)) return typed;
  throw new InvalidArgumentError("Expected the name of one node.");
}

function yearArgument(typed: string): number {
  if (/^\d{4}$/.test(typed) && Number(typed) >= 1970) return Number(typed);
  throw new InvalidArgumentError("Expected a year such as 2024.");
}

function bootArgument(typed: string): number {
  const time = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/.test(typed) ? Date.parse(typed) : Number.NaN;
  if (time >= 0) return time;
  throw new InvalidArgumentError("Expected a time such as 2030-01-31T08:00, or what `uptime -s` prints.");
}

async function importFiles(paths: string[], flags: Flags, command: Command): Promise<void> {
  const { importSyslog } = await import("../roles/import-syslog.ts");
  const { node, year, boot: bootMs } = flags;
  const options = { home: droverHome(), configFile: configFileOf(command), node, year, bootMs, nowMs: Date.now() };
  const files = await importSyslog(options, paths);
  const total = (key: "read" | "matched" | "unreadable" | "added"): number =>
    files.reduce((sum, file) => sum + file[key], 0);
  const totals = { read: total("read"), matched: total("matched"), unreadable: total("unreadable") };
  report(flags, { ...totals, added: total("added"), files }, () =>
    files.map(({ file, read, matched, unreadable, added }) => {
      const lines = `${plural(read, "line")} read, ${matched} matched, ${unreadable} unreadable`;
      return `${oneLine(file)}: ${lines}; ${plural(added, "event")} added`;
    }),
  );
  for (const text of files.flatMap(({ warnings, error }) => (error ? [...warnings, error] : warnings))) {
    note(oneLine(text, 1000));
  }
  if (files.some(({ error }) => error)) process.exitCode = 2;
}
