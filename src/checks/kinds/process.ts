// A process that must run, or must not run too often.

import { count, parsedValue } from "../../base/config-values.ts";
import { InputError } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import type { CheckSubject, ProcessId } from "../../contracts/step-site.ts";
import { blaming, type CheckKind, checkKind, critical, ok, unknown, type Verdict } from "../check-kind.ts";
import { matchString } from "../match-string.ts";
import { describeSought, processCounter, processesNamed } from "./system/process-search.ts";

export const processCheck: CheckKind = checkKind(
  "process",
  () => ({
    name: parsedValue("a process's name without its folder, such as sshd", (typed) =>
      /^[^/\p{Cc}]\P{Cc}{0,254}$/u.test(typed) ? typed : undefined,
    ).optional(),
    program: matchString.optional(),
    command_line: matchString.optional(),
    user: matchString.optional(),
    min: count.optional(),
    max: count.optional(),
  }),
  ({ name, program, command_line, user, max, min = max === 0 ? 0 : 1 }) => {
    if (max !== undefined && min > max) throw new InputError(`min (${min}) is more than max (${max})`);
    if (max === undefined && min === 0) throw new InputError("with min: 0 and no max, this check could never fail");
    if ((name ?? program ?? command_line) === undefined) {
      throw new InputError("a process check needs name, program or command_line");
    }
    const sought = { name, program, commandLine: command_line, user };
    const label = describeSought(sought);
    const enough = max === undefined ? min : Number.POSITIVE_INFINITY;

    const blames = max === undefined ? undefined : "processes";
    const subject: CheckSubject = { service: name, blames, reaches: { system: true } };

    const judge = (running: number, partial: boolean, list: () => ProcessId[]): Verdict => {
      const seen = `${label} has ${plural(running, "process", "processes")}`;
      if (max !== undefined && running > max) {
        // The oldest are within the limit.
        const surplus = (): ProcessId[] =>
          list()
            .sort((a, b) => a.startTicks - b.startTicks || a.pid - b.pid)
            .slice(max);
        return blaming(critical(`${seen} (limit ${max})`), () => ({ processes: surplus() }));
      }
      if (partial && (running < min || max !== undefined)) {
        return unknown(`${seen} in sight, but /proc hides those of other users; run as root`);
      }
      if (running >= min) return ok(seen);
      return critical(
        running === 0 ? `${label} is not running (0 processes, minimum ${min})` : `${seen} (minimum ${min})`,
      );
    };

    if (name !== undefined && (program ?? command_line ?? user) === undefined) {
      return {
        subject,
        sensors: ["process"],
        processes: [{ name, enough }],
        start:
          ({ readings, machine }) =>
          () =>
            judge(readings.value("process", "count", name), machine.processes.partial, () =>
              processesNamed(machine, name),
            ),
      };
    }
    return {
      subject,
      // With an upper limit, each run has to list every process.
      pace: max === undefined ? {} : { everyMs: 30_000 },
      start({ machine }) {
        const countNow = processCounter(machine, sought, enough);
        return () => countNow().then(({ found, partial }) => judge(found.length, partial, () => [...found]));
      },
    };
  },
);
