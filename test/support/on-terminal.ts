// A person at a real terminal: types, reads the screen, drags the window, and closes it.

import { spawn } from "node:child_process";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { REPOSITORY } from "./peers.ts";
import { eventually } from "./wait.ts";

export const KEYS = { enter: "\r", interrupt: "\x03", end: "\x04", suspend: "\x1a", detach: "\x1d" } as const;

export function onTerminal(argv: readonly string[], options: { env: NodeJS.ProcessEnv; cwd?: string }) {
  const child = spawn("python3", [join(REPOSITORY, "test/support/on-terminal.py"), "24", "80", ...argv], {
    ...options,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  const orders = child.stdio[3] as Writable;
  for (const stream of [child.stdin, orders]) stream.on("error", () => {});
  let [screen, report, seen] = ["", "", 0];
  child.stdout.setEncoding("utf8").on("data", (text) => {
    screen += text;
  });
  child.stderr.setEncoding("utf8").on("data", (text) => {
    report += text;
  });
  return {
    screen: () => screen,
    type: (keys: string) => void child.stdin.write(keys),
    resize: (rows: number, columns: number) => void orders.write(`size ${rows} ${columns}\n`),
    close: () => void orders.write("close\n"),
    signal: (signal: NodeJS.Signals) => void process.kill(Number.parseInt(report, 10), signal),
    /** Each call looks only at what follows the last match. */
    waitFor: (pattern: RegExp) =>
      eventually(() => {
        const match = pattern.exec(screen.slice(seen));
        if (!match) throw new Error(`the screen does not show ${pattern}:\n${JSON.stringify(screen)}\n${report}`);
        seen += match.index + match[0].length;
        return match;
      }),
    ended: new Promise<{ status: number; isRestored: boolean }>((resolve) =>
      child.on("close", () => {
        const [, status, isRestored] = report.split(/\s+/);
        resolve({ status: Number(status), isRestored: isRestored === "True" });
      }),
    ),
  };
}
