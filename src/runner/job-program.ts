// Finds and runs one of a job's programs. No shell reads its arguments.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, chmodSync, closeSync, constants, existsSync, openSync, readSync, statSync } from "node:fs";
import { constants as system } from "node:os";
import { resolve } from "node:path";
import { codeOf, DroverError, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Environment } from "./job-environment.ts";

export interface Workplace {
  readonly cwd: string;
  readonly env: Environment;
}

export type Stdio = readonly [stdin: number | "ignore", stdout: number, stderr: number];

export interface ProgramEnd {
  /** For a signal, 128 and its number. */
  readonly exitCode: number;
  /** Such as "exited with status 3". */
  readonly how: string;
}

/** No process of the program ever ran. */
export class NotStarted extends DroverError {}

const FIRST_LINE_BYTES = 256;

/** A name is looked for in the job's folder, then on its PATH. A file of that folder is made executable. */
export function locateProgram(name: string, { cwd, env }: Workplace): string {
  const own = resolve(cwd, name);
  if (isFile(own)) {
    if (!name.startsWith("/") && !mayRun(own)) chmodSync(own, 0o700);
    if (!mayRun(own)) throw new NotStarted(`${name} may not be executed on this node`);
    return own;
  }
  if (name.includes("/")) throw new NotStarted(`${name} ${existsSync(own) ? "is no file" : "is not"} on this node`);
  const candidates = (env.PATH ?? "").split(":").map((folder) => resolve(cwd, folder, name));
  const found = candidates.find((path) => isFile(path) && mayRun(path));
  if (found === undefined) throw new NotStarted(`${name} is neither in the job's folder nor on its PATH`);
  return found;
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

function mayRun(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** It stays in the runner's session and process group, by which batch systems count, suspend and end a job. */
export async function runToEnd(
  path: string,
  words: readonly string[],
  { cwd, env }: Workplace,
  stdio: Stdio,
): Promise<ProgramEnd> {
  try {
    const [code, signal] = await once(spawn(path, words, { cwd, env, stdio: [...stdio] }), "exit");
    return endOf(code, signal);
  } catch (cause) {
    throw new NotStarted(`${path} cannot be started: ${whyNotStarted(path, cause)}`, { cause });
  }
}

function endOf(code: number | null, signal: NodeJS.Signals | null): ProgramEnd {
  if (code !== null) return { exitCode: code, how: `exited with status ${code}` };
  return { exitCode: 128 + (signal ? system.signals[signal] : 0), how: `was ended by ${signal}` };
}

/** The system says "no such file" of a program that is there, if what should interpret it is not. */
function whyNotStarted(path: string, error: unknown): string {
  if (codeOf(error) === "E2BIG") return "its arguments and environment are too long for this system";
  if (codeOf(error) !== "ENOENT" || !existsSync(path)) return messageOf(error);
  const line = firstLine(path);
  if (!line.startsWith("#!")) return "it was built for another system, whose loader is not on this node";
  if (line.endsWith("\r")) return "its lines end as on Windows (CRLF); convert it with dos2unix";
  return `its interpreter ${oneLine(line.slice(2)).split(" ")[0]} is not on this node`;
}

function firstLine(path: string): string {
  const file = openSync(path, "r");
  try {
    const start = Buffer.alloc(FIRST_LINE_BYTES);
    return start.toString("utf8", 0, readSync(file, start)).split("\n")[0] ?? "";
  } finally {
    closeSync(file);
  }
}
