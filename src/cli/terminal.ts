// The terminal at which a command was typed, if there is one.

import { spawnSync } from "node:child_process";
import { closeSync, readFileSync } from "node:fs";
import { isatty } from "node:tty";
import type { TerminalSize } from "../contracts/console.ts";
import { type ConsoleLabel, type JobConsole, MAX_TERMINAL_SIDE, terminalName } from "../contracts/job-spec.ts";

/** A command in the background is stopped if it reads the terminal, or changes its mode. */
export function isInForeground(): boolean {
  try {
    const status = readFileSync("/proc/self/stat", "utf8");
    const [, , group, , , foreground] = status.slice(status.lastIndexOf(")") + 2).split(" ");
    return foreground === group || foreground === "-1";
  } catch {
    return true;
  }
}

export function terminalSize(): TerminalSize | undefined {
  const screen = [process.stdout, process.stderr].find(({ isTTY }) => isTTY);
  if (!screen?.rows || !screen.columns) return undefined;
  return { rows: Math.min(screen.rows, MAX_TERMINAL_SIDE), columns: Math.min(screen.columns, MAX_TERMINAL_SIDE) };
}

/** The console for a job that is started from here. */
export function consoleHere(label: ConsoleLabel, terminal = isatty(0) && isatty(1) && isInForeground()): JobConsole {
  if (!terminal) return { terminal, label };
  return { terminal, label, term: terminalName.safeParse(process.env.TERM).data, ...terminalSize() };
}

/** Node puts the old mode back when the process ends, in whatever way that it can see. */
export function setRaw(isRaw: boolean): void {
  // Node ignores a request for the mode that it believes the terminal to have.
  process.stdin.setRawMode(false);
  if (!isRaw) return;
  process.stdin.setRawMode(true);
  // Its raw mode still turns LF into CRLF, which would throw an editor's cursor to the margin.
  spawnSync("stty", ["-opost"], { stdio: ["inherit", "ignore", "ignore"] });
}

/** Node aborts at its exit if it cannot put back the mode of a terminal, as after that has been closed. */
export function outliveTerminal(): void {
  const terminals = [0, 1, 2].filter((file) => isatty(file));
  process.on("exit", () => {
    for (const file of terminals.filter((each) => !isatty(each))) closeSync(file);
  });
}
