// Children that may get stuck in the kernel: no second one starts until the first is really gone.

import { type CommandOptions, type CommandResult, describeFailure, runCommand } from "../../../base/command.ts";
import { DroverError } from "../../../base/errors.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { permit } from "../../command-policy.ts";

export const MAX_MATCHED_BYTES = 16 << 20;
const TOOL_TIMEOUT_MS = 10_000;

export class LoneChild {
  private running: Promise<CommandResult> | undefined;
  /** Whether a child has outlived its deadline and its SIGKILL. */
  stuck = false;

  /** Whoever asks while a child lives gets that child's answer. */
  run(argv: readonly string[], options: CommandOptions): Promise<CommandResult> {
    this.running ??= runCommand(argv, options).then((result) => {
      const release = (): void => {
        this.running = undefined;
        this.stuck = false;
      };
      this.stuck = result.kind === "timed-out";
      if (result.kind === "timed-out") void result.gone.then(release);
      else release();
      return result;
    });
    return this.running;
  }

  /** The output of a system tool that is given no words of the user's. Rejects if the tool fails. */
  async ask(machine: Machine, name: string, words: readonly string[]): Promise<string> {
    const { program, options } = await permit(name, { kind: "as-self" }, machine);
    const limits = { timeoutMs: TOOL_TIMEOUT_MS, maxOutputBytes: MAX_MATCHED_BYTES };
    const result = await this.run([program, ...words], { ...options, ...limits, env: { LC_ALL: "C.UTF-8" } });
    if (result.kind !== "exited" || result.status !== 0) throw new DroverError(describeFailure(name, result));
    if (result.truncated) throw new DroverError(`${name} printed more than the limit of 16 MiB`);
    return result.stdout;
  }
}

export function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\n$/, "").split("\n");
}
