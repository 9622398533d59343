// Runs PBS's commands so that their output depends on the cluster alone, not on the caller's environment.

import { basename } from "node:path";
import type { CommandResult, RunCommand } from "../../base/command.ts";
import { oneLine } from "../../base/text.ts";
import { BatchError } from "../batch-system.ts";
import { unreadableOutput, wholeOutput } from "../commands.ts";
import { findPbsProgram } from "./installation.ts";

/** A node, queue or job as PBS describes it. A resource is named as in `Resource_List.ncpus`. */
export interface PbsRecord {
  readonly name: string;
  readonly attributes: ReadonlyMap<string, string>;
}

export class PbsClient {
  constructor(private readonly runCommand: RunCommand) {}

  run(argv: readonly string[], timeoutMs: number): Promise<CommandResult> {
    return this.runCommand(located(argv), { env: pbsEnvironment(), timeoutMs });
  }

  output(argv: readonly string[]): Promise<{ readonly stdout: string; readonly stderr: string }> {
    return wholeOutput(this.runCommand, located(argv), pbsEnvironment());
  }

  /** PBS prints nothing for an empty list, so nothing counts as one only if there is no complaint beside it. */
  async listing(argv: readonly string[]): Promise<string> {
    const { stdout, stderr } = await this.output(argv);
    if (stdout.trim() === "" && stderr.trim() !== "") {
      throw new BatchError(`${basename(argv[0] ?? "")} listed nothing and said: ${oneLine(stderr, 300)}`);
    }
    return stdout;
  }
}

function located([name = "", ...words]: readonly string[]): string[] {
  return [findPbsProgram(name) ?? name, ...words];
}

function pbsEnvironment(): NodeJS.ProcessEnv {
  // PBS_QSTAT_* hide jobs, PBSDEBUG adds text, and times are printed in the local zone without naming it.
  const kept = Object.entries(process.env).filter(([name]) => !/^(PBS_QSTAT_|PBSDEBUG$)/.test(name));
  return { ...Object.fromEntries(kept), LC_ALL: "C", TZ: "UTC0" };
}

export function unreadable(what: string, cause: string, text = ""): BatchError {
  return unreadableOutput(`PBS's ${what}`, cause, text);
}

export function required(what: string, record: PbsRecord, key: string, shape = /^\S+$/): string {
  const value = record.attributes.get(key);
  if (value === undefined || !shape.test(value)) {
    throw unreadable(what, `${oneLine(record.name, 80)} has no valid ${key}`, value);
  }
  return value;
}

/** Undefined if it is not set. */
export function integer(what: string, record: PbsRecord, key: string): number | undefined {
  return record.attributes.has(key) ? Number(required(what, record, key, /^-?\d+$/)) : undefined;
}
