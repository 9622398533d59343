// A process that uses too much CPU or memory.

import type * as z from "zod";
import { count, duration, flag, parsedValue, size, text } from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import { formatDuration, formatSize, parsePercent } from "../../../base/units.ts";
import { NodeJobs } from "../../../sensors/node/jobs/node-jobs.ts";
import { type Process, TICKS_A_SECOND } from "../../../sensors/node/jobs/process-list.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import {
  blaming,
  type CheckKind,
  checkKind,
  critical,
  type Judge,
  ok,
  unknown,
  type Verdict,
} from "../../check-kind.ts";
import { formatPercent } from "../../limits.ts";
import { bounded } from "../../match-string.ts";
import { firstFew, HIDDEN_PROCESSES, Lookups } from "./lookups.ts";

// Over less than this, any program that is starting looks like a runaway.
const SHORTEST_SPAN_SECONDS = 10;
const NONE = "no process is over its limits";

function keys() {
  const pattern = parsedValue("a regular expression", (typed) => new RegExp(typed)).optional();
  return {
    max_cpu: parsedValue("a percentage of one CPU, such as 99% or 400%", parsePercent).optional(),
    max_virtual: size.optional(),
    max_resident: size.optional(),
    max_cpu_time: duration.optional(),
    match: pattern,
    except: pattern,
    full_command: flag.optional(),
    user: text.optional(),
    except_user: text.optional(),
    max_system_uid: count.optional(),
    in_jobs: flag.optional(),
  };
}
type Fields = z.output<z.ZodObject<ReturnType<typeof keys>>>;

interface Offender extends Process {
  readonly excess: string;
}

/** A process's CPU time at some moment, in seconds since the boot, and its use of the CPU until then. */
interface CpuMark {
  readonly at: number;
  readonly ticks: number;
  readonly percent: number;
}

export const runawayCheck: CheckKind = checkKind("runaway", keys, (fields) => {
  if ((fields.max_cpu ?? fields.max_virtual ?? fields.max_resident ?? fields.max_cpu_time) === undefined) {
    throw new InputError("give a limit: max_cpu, max_virtual, max_resident or max_cpu_time");
  }
  return {
    pace: { everyMs: 30_000 },
    subject: { blames: "processes", reaches: { jobs: fields.in_jobs, system: Boolean(fields.match ?? fields.user) } },
    start: ({ machine }) => judge(fields, machine),
  };
});

function judge(fields: Fields, machine: Machine): Judge {
  const jobs = machine.shared(NodeJobs);
  let marks = new Map<string, CpuMark>();
  return () => {
    const { processes, partial } = jobs.take();
    if (partial) return unknown(HIDDEN_PROCESSES);
    const uptime = Number.parseFloat(machine.files.read("proc/uptime") ?? "");
    if (Number.isNaN(uptime)) return unknown("cannot read /proc/uptime");
    const watched = [...processes.values()].filter(
      (one) => one.state !== "Z" && one.uid > (fields.max_system_uid ?? -1) && (fields.in_jobs || !jobs.isInJob(one)),
    );
    const before = marks;
    marks = new Map(watched.map((one) => [one.key, nextMark(one, before.get(one.key), uptime)]));
    const offenders = watched.flatMap((one) => {
      const excess = excessOf(fields, one, marks.get(one.key)?.percent ?? 0);
      return excess === undefined ? [] : [{ ...one, excess }];
    });
    return offenders.length === 0 ? ok(NONE) : verdictOn(offenders, fields, machine.shared(Lookups));
  };
}

/** At first sight the use is that of its whole life, as `ps` gives it. */
function nextMark({ cpuTicks, startTicks }: Process, last: CpuMark | undefined, uptime: number): CpuMark {
  const from = last ?? { at: startTicks / TICKS_A_SECOND, ticks: 0, percent: 0 };
  const seconds = uptime - from.at;
  if (seconds < SHORTEST_SPAN_SECONDS) return from;
  return { at: uptime, ticks: cpuTicks, percent: (100 * (cpuTicks - from.ticks)) / TICKS_A_SECOND / seconds };
}

function excessOf(fields: Fields, process: Process, cpuPercent: number): string | undefined {
  const limits: [string, number, number | undefined, (value: number, limit: number) => string][] = [
    ["CPU", cpuPercent, fields.max_cpu, formatPercent],
    ["of resident memory", process.residentBytes, fields.max_resident, formatSize],
    ["of virtual memory", process.virtualBytes, fields.max_virtual, formatSize],
    ["of CPU time", (1000 * process.cpuTicks) / TICKS_A_SECOND, fields.max_cpu_time, formatDuration],
  ];
  for (const [what, value, limit, show] of limits) {
    if (limit !== undefined && value > limit) return `uses ${show(value, limit)} ${what} (limit ${show(limit, limit)})`;
  }
  return undefined;
}

async function verdictOn(offenders: readonly Offender[], fields: Fields, lookups: Lookups): Promise<Verdict> {
  const { match, except, user, except_user } = fields;
  const nameOf = await lookups.userNames(offenders.map(({ uid }) => uid));
  const isUser = (uid: number, wanted: string): boolean => wanted === nameOf(uid) || wanted === String(uid);
  let left = offenders.filter(({ uid }) => (!user || isUser(uid, user)) && !(except_user && isUser(uid, except_user)));
  if ((match || except) && left.length > 0) {
    const commands = await lookups.commands(left.map(({ pid }) => pid));
    const isSought = ({ pid }: Offender): boolean => {
      const line = commands.get(pid)?.join(" ") ?? "";
      const [command = ""] = fields.full_command ? [line] : line.split(" ", 1);
      return line !== "" && (match?.test(command) ?? true) && !except?.test(command);
    };
    left = bounded(() => left.filter(isSought));
  }
  if (left.length === 0) return ok(NONE);
  const lines = left.map(({ name, pid, uid, excess }) => `${name} (pid ${pid}, ${nameOf(uid)}) ${excess}`);
  return blaming(critical(firstFew(lines)), () => ({ processes: left }));
}
