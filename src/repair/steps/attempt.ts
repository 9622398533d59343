// One attempt at a step: its deadline, and the programs that it runs within it.

import type { Clock } from "../../base/clock.ts";
import { type CommandResult, describeFailure, runCommand } from "../../base/command.ts";
import { DroverError } from "../../base/errors.ts";
import { isRoot } from "../../base/home.ts";
import { SYSTEM_FOLDERS } from "../../base/programs.ts";
import { formatDuration } from "../../base/units.ts";
import type { StepSite } from "../../contracts/step-site.ts";

// What a step starts may live on as a daemon, and must not inherit the agent's variables.
const ENVIRONMENT = { PATH: SYSTEM_FOLDERS.join(":"), LC_ALL: "C" };

export class Attempt {
  private readonly endsAt: number;

  /** `stuck` holds the commands of earlier attempts that outlived SIGKILL. */
  constructor(
    readonly site: StepSite,
    readonly clock: Clock,
    private readonly deadlineMs: number,
    private readonly stuck: Set<string>,
  ) {
    this.endsAt = clock.monotonic() + deadlineMs;
  }

  /** Throws once there is none, so that nothing is begun after the deadline. */
  timeLeft(): number {
    const left = Math.floor(this.endsAt - this.clock.monotonic());
    if (left <= 0) throw new DroverError(`not finished within ${formatDuration(this.deadlineMs)}`);
    return left;
  }

  /** Rejects only if the program may not run. */
  async try(argv: readonly string[], atMostMs = Number.POSITIVE_INFINITY): Promise<CommandResult> {
    const [name = "", ...words] = argv;
    const line = argv.join(" ");
    if (this.stuck.has(line)) throw new DroverError(`an earlier \`${line}\` is stuck, and could not be killed`);
    const program = await this.site.program(name);
    const timeoutMs = Math.min(this.timeLeft(), atMostMs);
    const options = { timeoutMs, cwd: "/", env: ENVIRONMENT, maxOutputBytes: 8192 };
    const result = await runCommand([program, ...words], options);
    if (result.kind === "timed-out") {
      this.stuck.add(line);
      void result.gone.then(() => this.stuck.delete(line));
    }
    return result;
  }

  async run(argv: readonly string[]): Promise<void> {
    const result = await this.try(argv);
    if (!worked(result)) throw new DroverError(describeFailure(`\`${argv.join(" ")}\``, result));
  }
}

export function worked(result: CommandResult): result is Extract<CommandResult, { kind: "exited" }> & { status: 0 } {
  return result.kind === "exited" && result.status === 0;
}

export function notRoot(): string {
  return `Drover runs here as uid ${process.getuid?.()}, not as root`;
}

export function needRoot(what: string): void {
  if (!isRoot()) throw new DroverError(`cannot ${what}: ${notRoot()}`);
}
