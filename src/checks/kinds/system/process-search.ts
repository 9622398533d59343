// Finds processes by owner and command line. Reading a command line can hang, so `ps` does it.

import { readdirSync, readlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { readFileIfPresent } from "../../../base/files.ts";
import type { ProcessId } from "../../../contracts/step-site.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { bounded, type Match, matches } from "../../match-string.ts";
import { localUserNames } from "./accounts.ts";
import { LoneChild, linesOf } from "./lone-child.ts";

export interface Sought {
  readonly name: string | undefined;
  readonly program: Match | undefined;
  readonly commandLine: Match | undefined;
  readonly user: Match | undefined;
}

interface Listed {
  readonly pid: string;
  readonly uid: string;
  readonly user: string;
  readonly commandLine: string;
}

const COMM_LENGTH = 15;
const PS_COLUMNS = "pid=,ppid=,uid=,user:64=,args=";

class ProcessLister {
  private readonly child = new LoneChild();

  constructor(private readonly machine: Machine) {}

  async list(): Promise<Listed[]> {
    if (this.machine.root !== "/") return recordedProcesses(this.machine.root);
    const output = await this.child.ask(this.machine, "ps", ["axww", "-o", PS_COLUMNS]);
    return linesOf(output).flatMap((line) => {
      const [pid = "", parent, uid = "", user = "", ...words] = line.trim().split(/\s+/);
      // Other checks' children carry the very words that are sought.
      return Number(parent) === process.pid ? [] : [{ pid, uid, user, commandLine: words.join(" ") }];
    });
  }
}

function recordedProcesses(root: string): Listed[] {
  const users = localUserNames(root);
  const pids = readdirSync(join(root, "proc")).filter((name) => /^\d+$/.test(name));
  return pids.map((pid) => {
    const read = (file: string): string => readFileIfPresent(join(root, "proc", pid, file)) ?? "";
    const uid = /^Uid:\s+\d+\s+(\d+)/m.exec(read("status"))?.[1] ?? "0";
    const typed = read("cmdline").replaceAll("\0", " ").trim();
    const commandLine = typed || `[${/\((.*)\)/s.exec(read("stat"))?.[1]}]`;
    return { pid, uid, user: users.get(uid) ?? (uid === "0" ? "root" : uid), commandLine };
  });
}

export function describeSought({ name, program, commandLine, user }: Sought): string {
  const what = name ?? (program ?? commandLine)?.typed.replace(/^\*(.+?)\*?$/, "$1");
  if (user === undefined) return `${what}`;
  return user.negated ? `${what} of users but ${user.typed.slice(1)}` : `${what} of ${user.typed}`;
}

/** While `enough` of the processes that it found still live, it starts no child. */
export function processCounter(
  machine: Machine,
  sought: Sought,
  enough: number,
): () => Promise<{ found: readonly ProcessId[]; partial: boolean }> {
  const { processes } = machine;
  let known: ProcessId[] = [];
  return async () => {
    known = known.filter(({ pid, startTicks }) => Number(processes.inspect(String(pid))?.startTime) === startTicks);
    if (known.length >= enough) return { found: known, partial: false };
    const listed = await machine.shared(ProcessLister).list();
    known = bounded(() => listed.filter((entry) => isSought(entry, sought))).flatMap(({ pid }) => {
      const found = processes.inspect(pid);
      const named = sought.name === undefined || found?.comm === sought.name.slice(0, COMM_LENGTH);
      return found && named ? [{ pid: Number(pid), startTicks: Number(found.startTime) }] : [];
    });
    return { found: known, partial: machine.root === "/" && processes.inspect("1") === undefined };
  };
}

/** The kernel cuts a long name short, so then the program's file must have the whole of it. */
export function processesNamed({ root, processes }: Machine, name: string): ProcessId[] {
  const runsProgram = (pid: string): boolean => {
    try {
      return basename(readlinkSync(join(root, "proc", pid, "exe"))).replace(/ \(deleted\)$/, "") === name;
    } catch {
      return false;
    }
  };
  return readdirSync(join(root, "proc")).flatMap((pid) => {
    const found = /^\d+$/.test(pid) ? processes.inspect(pid) : undefined;
    if (found?.comm !== name.slice(0, COMM_LENGTH) || (name.length > COMM_LENGTH && !runsProgram(pid))) return [];
    return [{ pid: Number(pid), startTicks: Number(found.startTime) }];
  });
}

function isSought(entry: Listed, { program, commandLine, user }: Sought): boolean {
  if (user && (user.fits(entry.user) || (/^!?\d+$/.test(user.typed) && user.fits(entry.uid))) === user.negated) {
    return false;
  }
  if (program && !matches(program, entry.commandLine.split(" ", 1)[0] ?? "")) return false;
  return commandLine === undefined || matches(commandLine, entry.commandLine);
}
