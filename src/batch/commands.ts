// What the clients of all batch systems share: reading a command's output whole, and saying why it cannot be read.

import { type CommandResult, describeFailure, type RunCommand } from "../base/command.ts";
import { oneLine } from "../base/text.ts";
import { BATCH_DEADLINE_MS, BatchError, batchReason } from "./batch-system.ts";

const MAX_OUTPUT_MIB = 256;

/** The same change, in the helper's words and in the batch system's. */
export interface Change {
  readonly helper: readonly string[];
  readonly direct: readonly string[];
}

export interface Refusal {
  /** One line, for a person. */
  readonly cause: string;
  /** All that was printed as errors. */
  readonly said: string;
}

export function succeeded(result: CommandResult): result is CommandResult & { kind: "exited" } {
  return result.kind === "exited" && result.status === 0;
}

/** The whole output of a command that changes nothing. */
export async function wholeOutput(
  run: RunCommand,
  argv: readonly string[],
  env: NodeJS.ProcessEnv,
): Promise<{ readonly stdout: string; readonly stderr: string }> {
  const [name = ""] = argv;
  const result = await run(argv, { env, timeoutMs: BATCH_DEADLINE_MS, maxOutputBytes: MAX_OUTPUT_MIB << 20 });
  if (!succeeded(result)) throw new BatchError(describeFailure(name, result));
  if (result.truncated) throw new BatchError(`${name} printed more than ${MAX_OUTPUT_MIB} MiB`);
  return result;
}

export function unreadableOutput(what: string, cause: string, text: string): BatchError {
  const excerpt = oneLine(text.slice(0, 1000), 120);
  return new BatchError(`cannot read ${what}: ${cause}${excerpt ? ` in "${excerpt}"` : ""}`);
}

export function requirePlainReason(reason: string, verb = "drain"): void {
  if (reason === "" || reason !== batchReason(reason)) {
    throw new BatchError(`cannot ${verb}: the reason "${oneLine(reason, 80)}" is not short, plain text`);
  }
}

/** Starts the deadline of a change that takes several commands. The function gives the milliseconds left. */
export function startDeadline(): () => number {
  const deadline = performance.now() + BATCH_DEADLINE_MS;
  return () => Math.max(1, Math.ceil(deadline - performance.now()));
}

export function inGroups<Item>(items: readonly Item[], size: number): Item[][] {
  const count = Math.ceil(items.length / size);
  return Array.from({ length: count }, (_, index) => items.slice(index * size, (index + 1) * size));
}

/** A command for many jobs complains of each on a line. Undefined if all its complaints are harmless. */
export function causeApartFrom(harmless: RegExp, { said, cause }: Refusal): string | undefined {
  const lines = said.split("\n").filter((line) => line !== "");
  const complaints = lines.filter((line) => !harmless.test(line));
  if (complaints.length === lines.length) return cause;
  return complaints.length > 0 ? oneLine(complaints.join("; "), 300) : undefined;
}
