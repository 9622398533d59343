// A program that reads hardware, which can hang: it has a deadline, and does not run again until it has really ended.

import { describeFailure, runCommand } from "../../../base/command.ts";
import { isRoot } from "../../../base/home.ts";
import { findProgram, whyNotRootOwned } from "../../../base/programs.ts";

export class Tool {
  private stuck = false;

  constructor(
    private readonly name: string,
    private readonly timeoutMs: number,
  ) {}

  /** Why it cannot be used here, if it cannot. */
  whyUnusable(): string | undefined {
    const program = findProgram(this.name);
    if (program === undefined) return `${this.name} is not installed`;
    return isRoot() ? whyNotRootOwned(program) : undefined;
  }

  /** Gives its output. Rejects if it does not exit by itself, or exits with an error and no output. */
  async run(words: readonly string[]): Promise<string> {
    const obstacle = this.stuck ? `an earlier ${this.name} still hangs` : this.whyUnusable();
    if (obstacle !== undefined) throw new Error(obstacle);
    const options = { timeoutMs: this.timeoutMs, cwd: "/", env: { LC_ALL: "C" } };
    const result = await runCommand([this.name, ...words], options);
    if (result.kind === "exited" && (result.status === 0 || result.stdout !== "")) return result.stdout;
    if (result.kind === "timed-out") {
      this.stuck = true;
      void result.gone.then(() => {
        this.stuck = false;
      });
    }
    throw new Error(describeFailure(this.name, result));
  }
}
