// What the process checks must ask other programs for, since asking can hang: users' names and command lines.

import { join } from "node:path";
import { type CommandResult, describeFailure, runCommand } from "../../../base/command.ts";
import { DroverError } from "../../../base/errors.ts";
import { readFileIfPresent } from "../../../base/files.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { permit } from "../../command-policy.ts";

const TIMEOUT_MS = 10_000;
const MAX_COMMAND_BYTES = 4096;
const GETENT_NOT_FOUND = 2;
const MOST_SHOWN = 3;

export const HIDDEN_PROCESSES = "/proc hides the processes of other users; run as root";

/** For `machine.shared`. */
export class Lookups {
  private readonly stuck = new Set<string>();
  private readonly names = new Map<number, string>();

  constructor(private readonly machine: Machine) {}

  /** Runs a program that Drover chose, unless its last run could not be killed. */
  async run(argv: readonly string[], timeoutMs = TIMEOUT_MS, env?: NodeJS.ProcessEnv): Promise<CommandResult> {
    const [name = "", ...words] = argv;
    if (this.stuck.has(name)) throw new DroverError(`${name} is stuck, and could not be killed`);
    const { program, options } = await permit(name, { kind: "as-self" }, this.machine);
    const result = await runCommand([program, ...words], { ...options, env, timeoutMs, maxOutputBytes: 16 << 20 });
    if (result.kind === "timed-out") {
      this.stuck.add(name);
      void result.gone.then(() => this.stuck.delete(name));
    }
    return result;
  }

  /** A user who has no name is called by number. */
  async userNames(uids: readonly number[]): Promise<(uid: number) => string> {
    const missing = (): number[] => [...new Set(uids)].filter((uid) => !this.names.has(uid));
    if (missing().length > 0) this.learn(readFileIfPresent(join(this.machine.root, "etc/passwd")) ?? "");
    if (missing().length > 0 && this.machine.root === "/") {
      const result = await this.run(["getent", "passwd", ...missing().map(String)]);
      if (result.kind !== "exited" || ![0, GETENT_NOT_FOUND].includes(result.status)) {
        throw new DroverError(describeFailure("getent", result));
      }
      this.learn(result.stdout);
    }
    return (uid) => this.names.get(uid) ?? String(uid);
  }

  /** The words of each process's command. One that has ended has none. */
  async commands(pids: readonly number[]): Promise<Map<number, string[]>> {
    const paths = pids.map((pid) => join(this.machine.root, `proc/${pid}/cmdline`));
    // Each line is the file's name and one word, so no word can pass for another process's.
    const result = await this.run(["grep", "--with-filename", "--text", "--null-data", "-m", "256", "", ...paths]);
    if (result.kind !== "exited") throw new DroverError(describeFailure("reading command lines", result));
    const commands = new Map<number, string[]>(pids.map((pid) => [pid, []]));
    for (const line of result.stdout.split("\0")) {
      const [, pid, word = ""] = /proc\/(\d+)\/cmdline:(.+)/s.exec(line) ?? [];
      commands.get(Number(pid))?.push(word.slice(0, MAX_COMMAND_BYTES));
    }
    return commands;
  }

  private learn(passwd: string): void {
    for (const [, name = "", uid] of passwd.matchAll(/^([^:\n]+):[^:\n]*:(\d+):/gm)) {
      if (!this.names.has(Number(uid))) this.names.set(Number(uid), name);
    }
  }
}

export function firstFew(items: readonly string[]): string {
  const more = items.length > MOST_SHOWN ? `; and ${items.length - MOST_SHOWN} more` : "";
  return items.slice(0, MOST_SHOWN).join("; ") + more;
}
