// Ends and renices processes, each known by its pid and start time. Some are spared, whoever names them.

import { readdirSync, readFileSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { sleep } from "../../base/clock.ts";
import { codeOf, DroverError } from "../../base/errors.ts";
import { isRoot } from "../../base/home.ts";
import { plural } from "../../base/text.ts";
import type { ProcessId } from "../../contracts/step-site.ts";
import { type Attempt, notRoot } from "./attempt.ts";

interface Living extends ProcessId {
  readonly name: string;
  readonly parent: number;
  readonly uid: number;
  readonly ofKernel: boolean;
}

export const USUAL_MAX_SYSTEM_UID = 999;

const BATCH_DAEMON = /^(slurm(d|stepd|ctld|dbd|scriptd)|munged|pbs_(mom|server|sched|comm)(\.bin)?|trqauthd)$/;
const KERNEL_THREAD = 0x200000;
const GRACE_MS = 5000;
const POLL_MS = 50;
const NICEST = 19;
const MOST_SHOWN = 5;

/** TERM, then KILL for those that stay. Rejects if none may be signalled, or one survives. */
export async function endProcesses(named: readonly ProcessId[], attempt: Attempt): Promise<string> {
  const { chosen, notes } = choose(named);
  if (chosen.length === 0) return "the processes had ended already";
  const graceMs = Math.min(GRACE_MS, attempt.timeLeft() / 3);
  // A stopped process handles no TERM until it is continued.
  for (const name of ["SIGTERM", "SIGCONT"] as const) signal(chosen, name);
  const stubborn = await survivors(chosen, graceMs, attempt);
  signal(stubborn, "SIGKILL");
  const left = await survivors(stubborn, graceMs, attempt);
  if (left.length > 0) throw new DroverError(`${describe(left)} outlived SIGKILL`);
  const killed = stubborn.length > 0 ? [`${stubborn.length} needed SIGKILL`] : [];
  return [`ended ${describe(chosen)}`, ...killed, ...notes].join("; ");
}

/** Only a parent of the same user: another's is the sshd, cron or init that serves everyone. */
export function parentsOf(children: readonly ProcessId[]): ProcessId[] {
  const parents = new Map<number, Living>();
  for (const child of stillLiving(children)) {
    const parent = inspect(child.parent);
    if (parent?.uid === child.uid) parents.set(parent.pid, parent);
  }
  if (parents.size === 0) throw new DroverError("no process that the check names has a parent of the same user");
  return [...parents.values()];
}

/** Never raises a priority. */
export function renice(named: readonly ProcessId[], typed: string | undefined): string {
  const niceness = Math.min(Number(typed ?? NICEST), NICEST);
  const { chosen, notes } = choose(named);
  if (chosen.length === 0) return "the processes had ended already";
  for (const { pid } of chosen) {
    // On Linux each thread has a niceness of its own.
    for (const thread of unlessGone(() => readdirSync(`/proc/${pid}/task`).map(Number)) ?? []) {
      unlessGone(() => setPriority(thread, Math.max(niceness, getPriority(thread))));
    }
  }
  return [`set the niceness of ${describe(chosen)} to ${niceness}`, ...notes].join("; ");
}

/** Those of the processes that are alive and that no rule spares. */
export function unspared<Named extends ProcessId>(named: readonly Named[]): Named[] {
  const own = ownLineage();
  return named.filter((one) => stillLiving([one]).some((living) => whySpared(living, own) === undefined));
}

/** This process and those that started it. */
export function ownLineage(): Living[] {
  const lineage: Living[] = [];
  for (let one = inspect(process.pid); one !== undefined; one = inspect(one.parent)) lineage.push(one);
  return lineage;
}

function choose(named: readonly ProcessId[]): { chosen: Living[]; notes: string[] } {
  const own = ownLineage();
  const chosen: Living[] = [];
  const notes: string[] = [];
  for (const one of stillLiving(named)) {
    const why = whySpared(one, own);
    if (why === undefined) chosen.push(one);
    else if (notes.length < MOST_SHOWN) notes.push(`${describe([one])} is left alone: ${why}`);
  }
  if (chosen.length === 0 && notes.length > 0) throw new DroverError(notes.join("; "));
  return { chosen, notes };
}

function whySpared({ pid, name, uid, ofKernel }: Living, own: readonly ProcessId[]): string | undefined {
  if (pid === 1) return "it is the init process";
  if (ofKernel) return "it is a thread of the kernel";
  if (own.some((one) => one.pid === pid)) return "it is Drover, or started it";
  // Any user can give a process such a name.
  if (uid <= USUAL_MAX_SYSTEM_UID && BATCH_DAEMON.test(name)) return "it belongs to the batch system";
  return isRoot() || uid === process.getuid?.() ? undefined : `it is another user's, and ${notRoot()}`;
}

function signal(processes: readonly ProcessId[], name: NodeJS.Signals): void {
  for (const { pid, startTicks } of processes) {
    if (inspect(pid)?.startTicks === startTicks) unlessGone(() => process.kill(pid, name));
  }
}

async function survivors(processes: readonly ProcessId[], waitMs: number, { clock }: Attempt): Promise<Living[]> {
  const until = clock.monotonic() + waitMs;
  let left = stillLiving(processes);
  while (left.length > 0 && clock.monotonic() < until) {
    await sleep(clock, POLL_MS);
    left = stillLiving(left);
  }
  return left;
}

function stillLiving(processes: readonly ProcessId[]): Living[] {
  return processes.flatMap(({ pid, startTicks }) => {
    const found = inspect(pid);
    return found?.startTicks === startTicks ? [found] : [];
  });
}

/** Undefined for one that is gone or a zombie. */
function inspect(pid: number): Living | undefined {
  return unlessGone(() => {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const uid = Number(/^Uid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
    const nameEnd = stat.lastIndexOf(")");
    const fields = stat.slice(nameEnd + 2).split(" ");
    // Numbered as in proc(5).
    const field = (number: number): number => Number(fields[number - 3]);
    // A process whose first thread has ended looks like a zombie while its others run.
    if (/[ZX]/.test(fields[0] ?? "X") && field(20) <= 1) return undefined;
    const name = stat.slice(stat.indexOf("(") + 1, nameEnd);
    return { pid, name, uid, parent: field(4), startTicks: field(22), ofKernel: (field(9) & KERNEL_THREAD) !== 0 };
  });
}

function unlessGone<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    // node:os puts the system's code in the message.
    if (["ENOENT", "ESRCH"].includes(codeOf(error) ?? "") || /\bESRCH\b/.test(String(error))) return undefined;
    throw error;
  }
}

function describe(processes: readonly Living[]): string {
  const shown = processes.slice(0, MOST_SHOWN).map(({ name, pid }) => `${name} (pid ${pid})`);
  const more = processes.length - shown.length;
  return shown.join(", ") + (more > 0 ? ` and ${plural(more, "more process", "more processes")}` : "");
}
