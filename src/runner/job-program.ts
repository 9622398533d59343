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

const START_BYTES = 256;
const ELF_MACHINE_AT = 18;
/** x86-64 also runs i386, and AArch64 ARM. */
const ALSO_RUNS = new Map([
  [62, 3],
  [183, 40],
]);
const MACH_O = ["cffaedfe", "cafebabe"];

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

/** A name that a person has mistyped is answered as a shell would, and not by attempts at other nodes. */
export function locateTyped(name: string, words: string[], workplace: Workplace): [path: string, words: string[]] {
  try {
    return [locateProgram(name, workplace), words];
  } catch (error) {
    if (!(error instanceof NotStarted) || name.includes("/")) throw error;
    return ["/bin/sh", ["-c", 'printf "drover: %s\\n" "$0" >&2; exit 127', error.message]];
  }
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

export interface StartOptions {
  /** A command that becomes the program. */
  readonly through?: readonly [string, ...string[]];
  onStart?(pid: number): void;
}

/** It stays in the runner's session and process group, by which batch systems count, suspend and end a job. */
export async function runToEnd(
  path: string,
  words: readonly string[],
  { cwd, env }: Workplace,
  stdio: Stdio,
  { through, onStart }: StartOptions = {},
): Promise<ProgramEnd> {
  refuseForeign(path);
  const [command, ...argv] = through ? [...through, path, ...words] : [path, ...words];
  try {
    // That command's failure to start it would pass for its own exit code.
    const interpreter = through && /^#![ \t]*(\/[^ \t\n]*)[ \t\n]/.exec(startOf(path).toString())?.[1];
    if (interpreter) accessSync(interpreter);
    const child = spawn(command, argv, { cwd, env, stdio: [...stdio] });
    if (child.pid !== undefined) onStart?.(child.pid);
    const [code, signal] = await once(child, "exit");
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
  const [line = ""] = startOf(path).toString().split("\n");
  if (!line.startsWith("#!")) return "it was built for another system, whose loader is not on this node";
  if (line.endsWith("\r")) return "its lines end as on Windows (CRLF); convert it with dos2unix";
  return `its interpreter ${oneLine(line.slice(2)).split(" ")[0]} is not on this node`;
}

/** Such a file would be handed to sh, whose syntax error would pass for the payload's own exit code. */
function refuseForeign(path: string): void {
  if (process.platform !== "linux") return;
  const [theirs, ours] = [startOf(path), startOf(process.execPath)];
  const [wanted, present] = [processorOf(theirs), processorOf(ours)];
  const isForeign = wanted && present && wanted !== present && wanted !== ALSO_RUNS.get(present);
  if (!isForeign && !MACH_O.includes(theirs.toString("hex", 0, 4))) return;
  const target = isForeign ? "another kind of processor" : "macOS";
  throw new NotStarted(`${path} was built for ${target}, and this node is Linux on ${process.arch}`);
}

/** ELF's number for it; undefined for any other file. */
function processorOf(start: Buffer): number | undefined {
  const isElf = start.length >= ELF_MACHINE_AT + 2 && start.toString("latin1", 0, 4) === "\x7fELF";
  return isElf ? start.readUInt16LE(ELF_MACHINE_AT) : undefined;
}

/** Empty for a program that may be run but not read. */
function startOf(path: string): Buffer {
  const start = Buffer.alloc(START_BYTES);
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    return start.subarray(0, readSync(file, start));
  } catch {
    return start.subarray(0, 0);
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
