// Whether, and as whom, a check's command may run. Looking for the program never waits on a hung file system.

import { dirname, join, resolve } from "node:path";
import { type CommandOptions, runCommand } from "../base/command.ts";
import { DroverError } from "../base/errors.ts";
import { readFileIfPresent } from "../base/files.ts";
import { isRoot } from "../base/home.ts";
import { findProgram, SYSTEM_FOLDERS, searchPath, whyNotRootOwned } from "../base/programs.ts";
import type { Machine } from "../sensors/node/machine.ts";
import { PROBE_TIMEOUT_MS } from "../sensors/node/space.ts";

/** A process that is not root cannot change its user, and runs commands as itself. */
export type CommandPolicy =
  { readonly kind: "refuse" } | { readonly kind: "as-self" } | { readonly kind: "as-user"; readonly user: string };

export interface Permit {
  /** An absolute path. */
  readonly program: string;
  readonly options: Pick<CommandOptions, "uid" | "gid" | "env" | "cwd">;
}

export class ProgramMissing extends DroverError {}

const CLEAN_PATH = SYSTEM_FOLDERS.join(":");

/** Rejects with the reason, and what to do about it, if the program may not run. */
export async function permit(name: string, policy: CommandPolicy, machine: Machine): Promise<Permit> {
  if (policy.kind === "refuse") {
    throw new DroverError(
      `${name} was not run: this node refuses commands; see agent.commands in the node's own drover.yaml`,
    );
  }
  const program = await findReachable(name, machine);
  if (!isRoot()) return { program, options: { cwd: "/" } };
  const doubt = whyNotRootOwned(program);
  if (doubt !== undefined) {
    throw new DroverError(`${name} was not run: ${doubt}; move it where only root can write, and let root own it`);
  }
  if (policy.kind === "as-self") return { program, options: { cwd: "/" } };
  const { user } = policy;
  const [, , uid, gid, , home = "/"] = await account(user);
  const env = { PATH: CLEAN_PATH, HOME: home, USER: user, LOGNAME: user, LANG: "C" };
  return { program, options: { cwd: "/", uid: Number(uid), gid: Number(gid), env } };
}

async function findReachable(name: string, machine: Machine): Promise<string> {
  let unreachable = "";
  for (const candidate of name.startsWith("/") ? [name] : searchPath().map((folder) => join(folder, name))) {
    if (!(await answers(candidate, machine))) unreachable = `; the file system of ${candidate} does not answer`;
    else if (findProgram(candidate) !== undefined) return candidate;
  }
  throw new ProgramMissing(`${name} is not installed or not executable${unreachable}`);
}

async function answers(file: string, machine: Machine): Promise<boolean> {
  // The mounts of a recorded tree say nothing about this machine's programs.
  if (machine.root !== "/") return true;
  try {
    const { path, mount } = machine.mounts.locate(resolve(file));
    if (mount === undefined || mount.local || mount.path === "/") return true;
    const { kind } = await machine.space.probe(mount.type === "autofs" ? dirname(path) : mount.path, PROBE_TIMEOUT_MS);
    return kind !== "hung" && kind !== "broken";
  } catch {
    // A local folder that this user may not enter: looking there fails at once.
    return true;
  }
}

/** The fields of the user's passwd entry. */
export async function account(user: string, whose = "commands"): Promise<string[]> {
  const entryIn = (text: string | undefined): string | undefined =>
    text?.split("\n").find((line) => line.startsWith(`${user}:`) && /^[^:]*:[^:]*:\d+:\d+:/.test(line));
  let entry = entryIn(readFileIfPresent("/etc/passwd"));
  if (entry === undefined) {
    const options = { timeoutMs: PROBE_TIMEOUT_MS, env: { PATH: CLEAN_PATH } };
    const answer = await runCommand(["/usr/bin/getent", "passwd", "--", user], options);
    entry = answer.kind === "exited" ? entryIn(answer.stdout) : undefined;
  }
  if (entry !== undefined) return entry.split(":");
  throw new DroverError(`${whose} run as "${user}", but this node has no such user; create it or name another`);
}
