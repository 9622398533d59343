// A process as /proc shows it at this moment.

import { readFileSync } from "node:fs";
import { codeOf } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import type { ProcessId } from "../../contracts/step-site.ts";

export interface Living extends ProcessId {
  readonly name: string;
  readonly parent: number;
  readonly uid: number;
  readonly ofKernel: boolean;
}

const KERNEL_THREAD = 0x200000;
const MOST_SHOWN = 5;

/** This process and those that started it. */
export function ownLineage(): Living[] {
  const lineage: Living[] = [];
  for (let one = inspect(process.pid); one !== undefined; one = inspect(one.parent)) lineage.push(one);
  return lineage;
}

export function stillLiving(processes: readonly ProcessId[]): Living[] {
  return processes.flatMap(({ pid, startTicks }) => {
    const found = inspect(pid);
    return found?.startTicks === startTicks ? [found] : [];
  });
}

/** Undefined for one that is gone or a zombie. */
export function inspect(pid: number): Living | undefined {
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

export function unlessGone<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    // node:os puts the system's code in the message.
    if (["ENOENT", "ESRCH"].includes(codeOf(error) ?? "") || /\bESRCH\b/.test(String(error))) return undefined;
    throw error;
  }
}

export function describe(processes: readonly Living[]): string {
  const shown = processes.slice(0, MOST_SHOWN).map(({ name, pid }) => `${name} (pid ${pid})`);
  const more = processes.length - shown.length;
  return shown.join(", ") + (more > 0 ? ` and ${plural(more, "more process", "more processes")}` : "");
}
