// Runs the built program as a user would.

import { spawn } from "node:child_process";
import { join } from "node:path";
import { REPOSITORY } from "./peers.ts";
import { eventually } from "./wait.ts";

export const DROVER = join(REPOSITORY, "dist/drover.js");

interface Options {
  env?: Record<string, string | undefined>;
  input?: string;
}

function launch(args: string[], options: Options) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("DROVER_"));
  const env = { ...Object.fromEntries(inherited), NODE_EXTRA_CA_CERTS: undefined, ...options.env };
  const child = spawn(process.execPath, [DROVER, ...args], { env });
  const streams = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      streams[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(options.input);
  const exited = new Promise<number | null>((resolve) => child.on("close", resolve));
  return { child, streams, exited };
}

export async function drover(args: string[], options: Options = {}) {
  const { streams, exited } = launch(args, options);
  const status = await exited;
  return { status, ...streams };
}

/** Runs a command with --json; it must succeed. */
export async function droverJson(args: string[], options: Options = {}) {
  const { status, stdout, stderr } = await drover([...args, "--json"], options);
  if (status !== 0) throw new Error(`drover ${args.join(" ")} exited with ${status}: ${stderr}`);
  return JSON.parse(stdout);
}

export function startDaemon(args: string[], options: Options = {}) {
  const { child, streams, exited } = launch(args, options);
  const output = () => streams.stdout + streams.stderr;
  return {
    pid: child.pid as number,
    exited,
    output,
    signal: (signal: NodeJS.Signals) => void child.kill(signal),
    waitFor: (pattern: RegExp) =>
      eventually(() => {
        const match = pattern.exec(output());
        if (!match) throw new Error(`drover ${args.join(" ")} has not printed ${pattern}:\n${output()}`);
        return match;
      }),
    stop() {
      child.kill("SIGTERM");
      return exited;
    },
  };
}

export type Daemon = ReturnType<typeof startDaemon>;
